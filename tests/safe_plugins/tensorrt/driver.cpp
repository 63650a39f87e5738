// Calls the C++ adapter through TensorRT's interfaces, as TensorRT would, for drivers.py.
#include <NvInferRuntime.h>

#include <string>

using namespace nvinfer1;

extern "C" IPluginCreatorInterface* const* getCreators(int32_t& count);

namespace {

// drivers.py declares these structs again.
static_assert(sizeof(PluginField) == 24 && sizeof(PluginTensorDesc) == 88 &&
              sizeof(DynamicPluginTensorDesc) == 304);

IPluginV3OneBuild& building(IPluginV3* plugin) {
  return *static_cast<IPluginV3OneBuild*>(
      plugin->getCapabilityInterface(PluginCapabilityType::kBUILD));
}

IPluginV3OneRuntime& running(IPluginV3* plugin) {
  return *static_cast<IPluginV3OneRuntime*>(
      plugin->getCapabilityInterface(PluginCapabilityType::kRUNTIME));
}

// Of `count` tensors, which are the inputs and then the outputs.
int32_t input_count(IPluginV3* plugin, int32_t count) {
  return count - building(plugin).getNbOutputs();
}

}  // namespace

extern "C" {

IPluginV3* create(const char* name, const char* version, const PluginField* fields, int32_t count,
                  int32_t is_stored) {
  int32_t creator_count = 0;
  IPluginCreatorInterface* const* creators = getCreators(creator_count);
  const PluginFieldCollection collection{count, fields};
  for (int32_t index = 0; index < creator_count; ++index) {
    auto& creator = *static_cast<IPluginCreatorV3One*>(creators[index]);
    if (std::string(name) == creator.getPluginName() &&
        std::string(version) == creator.getPluginVersion()) {
      const auto phase = is_stored ? TensorRTPhase::kRUNTIME : TensorRTPhase::kBUILD;
      return creator.createPlugin("layer", &collection, phase);
    }
  }
  return nullptr;
}

IPluginV3* clone_plugin(IPluginV3* plugin) { return plugin->clone(); }
void destroy(IPluginV3* plugin) { delete plugin; }

int32_t configure(IPluginV3* plugin, const DynamicPluginTensorDesc* tensors, int32_t count) {
  const int32_t inputs = input_count(plugin, count);
  return building(plugin).configurePlugin(tensors, inputs, tensors + inputs, count - inputs);
}

size_t workspace_size(IPluginV3* plugin, const DynamicPluginTensorDesc* tensors, int32_t count) {
  const int32_t inputs = input_count(plugin, count);
  return building(plugin).getWorkspaceSize(tensors, inputs, tensors + inputs, count - inputs);
}

const PluginFieldCollection* stored(IPluginV3* plugin) {
  return running(plugin).getFieldsToSerialize();
}

IPluginV3* attach(IPluginV3* plugin, IPluginResourceContext* resources) {
  return running(plugin).attachToContext(resources);
}

int32_t set_tactic(IPluginV3* plugin, int32_t tactic) { return running(plugin).setTactic(tactic); }

int32_t change_shapes(IPluginV3* plugin, const PluginTensorDesc* tensors, int32_t count) {
  const int32_t inputs = input_count(plugin, count);
  return running(plugin).onShapeChange(tensors, inputs, tensors + inputs, count - inputs);
}

int32_t enqueue(IPluginV3* plugin, const PluginTensorDesc* tensors, int32_t count,
                void* const* buffers, void* workspace) {
  const int32_t inputs = input_count(plugin, count);
  return running(plugin).enqueue(tensors, tensors + inputs, buffers, buffers + inputs, workspace,
                                 nullptr);
}
}
