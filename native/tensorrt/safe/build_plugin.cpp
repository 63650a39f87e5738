// A safe plugin with the half that builds. Each profile of a safe engine is one static shape.
#include <algorithm>
#include <cstdio>
#include <new>

#include "tensorrt/safe/descriptors.hpp"
#include "tensorrt/safe/runtime_plugin.hpp"

namespace sp::tensorrt::safe {
namespace {

using namespace nvinfer1;

class BuildPlugin final : public RuntimePlugin, public nvinfer2::safe::IPluginV3OneSafeBuildMSS {
 public:
  using RuntimePlugin::RuntimePlugin;

  IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
    if (type == PluginCapabilityType::kBUILD) return static_cast<IPluginV3OneSafeBuildMSS*>(this);
    return RuntimePlugin::getCapabilityInterface(type);
  }

  int32_t getNbOutputs() const noexcept override { return layer_.output_count(); }

  int32_t getOutputDataTypes(DataType* outputs, int32_t output_count, const DataType* inputs,
                             int32_t input_count) const noexcept override {
    return layer_.output_types(inputs, input_count, outputs, output_count);
  }

  int32_t getSymbolicOutputShapes(const DimsExprs* inputs, int32_t input_count, DimsExprs* outputs,
                                  int32_t output_count,
                                  IExprBuilder& expressions) const noexcept override {
    return layer_.output_shapes(inputs, input_count, outputs, output_count, expressions);
  }

  bool supportsFormatCombination(int32_t position, const TensorDescriptor* given,
                                 int32_t input_count, int32_t output_count) noexcept override {
    if (layer_.check_counts(input_count, output_count) != SP_OK ||
        position >= input_count + output_count) {
      return false;
    }
    Descriptors descriptors(input_count, output_count);
    for (int32_t index = 0; index <= position; ++index) {
      if (descriptors.add(given[index], Stage::proposed) != nullptr) return false;
    }
    const Tensors tensors = descriptors.tensors_for(layer_);
    return layer_.supports_format(tensors, position) &&
           (!Layer::needs_trial(tensors, position) ||
            layer_.try_inputs(tensors, Layer::Refusals::silent).status == SP_OK);
  }

  int32_t configurePlugin(const TensorDescriptor* inputs, int32_t input_count,
                          const TensorDescriptor* outputs, int32_t output_count) noexcept override {
    SP_RETURN_IF_REFUSED(layer_.check_counts(input_count, output_count));
    Descriptors descriptors(input_count, output_count);
    SP_RETURN_IF_REFUSED(descriptors.add_all(inputs, outputs, Stage::proposed, layer_.reporter()));
    return layer_.configure(descriptors.tensors_for(layer_));
  }

  int32_t getNbTactics() noexcept override { return layer_.tactic_count(); }

  int32_t getValidTactics(int32_t* tactics, int32_t count) noexcept override {
    return layer_.list_tactics(tactics, count);
  }

  // Enough for every reading: enqueue may see strides that were left out here, or a smaller shape.
  size_t getWorkspaceSize(const TensorDescriptor* inputs, int32_t input_count,
                          const TensorDescriptor* outputs,
                          int32_t output_count) const noexcept override {
    Descriptors descriptors(input_count, output_count);
    if (layer_.check_counts(input_count, output_count) != SP_OK ||
        descriptors.add_all(inputs, outputs, Stage::proposed, layer_.reporter()) != SP_OK) {
      return layer_.reserve_workspace(0);
    }
    size_t bytes = 0;
    Tensors tensors = descriptors.tensors_for(layer_);
    for (const Descriptors& each : {descriptors, descriptors.at_one_pixel()}) {
      for (sp_format preferred = 0; preferred < EnumMax<TensorFormat>(); ++preferred) {
        if (!each.read_as(preferred, layer_, tensors)) continue;
        bytes =
            std::max(bytes, layer_.try_inputs(tensors, Layer::Refusals::silent).workspace_bytes);
      }
    }
    return layer_.reserve_workspace(bytes);
  }
};

void print(void*, sp_status, const char* message) {
  // If this fails, nowhere is left to report to.
  static_cast<void>(std::fprintf(stderr, "[E] %s\n", message));
}

}  // namespace

const bool kCanBuild = true;
const sp_recorder kDefaultRecorder{nullptr, print};

RuntimePlugin* new_plugin(const Identity& identity, const sp_recorder& recorder) {
  return new (std::nothrow) BuildPlugin(identity, recorder);
}

}  // namespace sp::tensorrt::safe
