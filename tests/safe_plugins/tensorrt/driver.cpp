// The virtual calls that in_process.py makes. The last of `tensors` is the output.
#include <NvInferRuntime.h>

#include <string>

using namespace nvinfer1;

extern "C" IPluginCreatorInterface* const* getCreators(int32_t& count);

namespace {

// in_process.py declares these structs again.
static_assert(sizeof(PluginField) == 24 && sizeof(PluginTensorDesc) == 88);

IPluginV3OneRuntime& running(IPluginV3* plugin) {
  return *static_cast<IPluginV3OneRuntime*>(
      plugin->getCapabilityInterface(PluginCapabilityType::kRUNTIME));
}

}  // namespace

extern "C" {

IPluginV3* create(const char* name, const char* version, const PluginField* fields, int32_t count) {
  int32_t creator_count = 0;
  IPluginCreatorInterface* const* creators = getCreators(creator_count);
  const PluginFieldCollection collection{count, fields};
  for (int32_t index = 0; index < creator_count; ++index) {
    auto& creator = *static_cast<IPluginCreatorV3One*>(creators[index]);
    if (std::string(name) == creator.getPluginName() &&
        std::string(version) == creator.getPluginVersion()) {
      return creator.createPlugin("layer", &collection, TensorRTPhase::kBUILD);
    }
  }
  return nullptr;
}

void destroy(IPluginV3* plugin) { delete plugin; }

IPluginV3* attach(IPluginV3* plugin, IPluginResourceContext* resources) {
  return running(plugin).attachToContext(resources);
}

int32_t change_shapes(IPluginV3* plugin, const PluginTensorDesc* tensors, int32_t count) {
  const int32_t inputs = count - 1;
  return running(plugin).onShapeChange(tensors, inputs, tensors + inputs, 1);
}

int32_t enqueue(IPluginV3* plugin, const PluginTensorDesc* tensors, int32_t count,
                void* const* buffers, void* workspace) {
  const int32_t inputs = count - 1;
  return running(plugin).enqueue(tensors, tensors + inputs, buffers, buffers + inputs, workspace,
                                 nullptr);
}
}
