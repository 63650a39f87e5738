#include "tensorrt/standard/plugin.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "tensorrt/layer.hpp"
#include "tensorrt/standard/device.hpp"
#include "tensorrt/standard/faults.hpp"
#include "tensorrt/standard/logging.hpp"

namespace sp::tensorrt {
namespace {

using namespace nvinfer1;

sp_tensor to_tensor(const PluginTensorDesc& descriptor, const Dims& dims) {
  sp_tensor tensor{{dims.nbDims, {}},
                   static_cast<sp_type>(descriptor.type),
                   static_cast<sp_format>(descriptor.format)};
  std::copy_n(dims.d, std::clamp(dims.nbDims, 0, Dims::MAX_DIMS), tensor.shape.extents);
  return tensor;
}

Tensors to_tensors(const PluginTensorDesc* inputs, int32_t input_count,
                   const PluginTensorDesc* outputs, int32_t output_count) {
  Tensors tensors{input_count, output_count};
  const auto convert = [](const PluginTensorDesc& one) { return to_tensor(one, one.dims); };
  sp_tensor* const results = std::transform(inputs, inputs + input_count, tensors.list, convert);
  std::transform(outputs, outputs + output_count, results, convert);
  return tensors;
}

class Plugin final : public IPluginV3,
                     public IPluginV3OneCore,
                     public IPluginV3OneBuild,
                     public IPluginV3OneRuntime {
 public:
  explicit Plugin(const Identity& identity) : layer_(identity, kLoggingRecorder) {}

  // Null unless `create` succeeds on its layer.
  template <class Create>
  static Plugin* make(const Identity& identity, Create create) noexcept {
    return guarded<Plugin*>(identity.name, nullptr, [&] {
      auto plugin = std::make_unique<Plugin>(identity);
      return create(plugin->layer_) == SP_OK ? plugin.release() : nullptr;
    });
  }

  IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
    if (type == PluginCapabilityType::kBUILD) return static_cast<IPluginV3OneBuild*>(this);
    if (type == PluginCapabilityType::kRUNTIME) return static_cast<IPluginV3OneRuntime*>(this);
    return static_cast<IPluginV3OneCore*>(this);
  }

  // Without what is on a device, since the clone may be meant for another.
  IPluginV3* clone() noexcept override {
    return make(layer_.identity(), [&](Layer& layer) { return layer.create_like(layer_); });
  }

  const char* getPluginName() const noexcept override { return layer_.identity().name; }
  const char* getPluginVersion() const noexcept override { return layer_.identity().version; }
  const char* getPluginNamespace() const noexcept override { return layer_.identity().name_space; }

  // Building. Nothing here calls CUDA.

  int32_t getNbOutputs() const noexcept override { return layer_.output_count(); }

  int32_t getOutputDataTypes(DataType* outputs, int32_t output_count, const DataType* inputs,
                             int32_t input_count) const noexcept override {
    return layer_.output_types(inputs, input_count, outputs, output_count);
  }

  int32_t getOutputShapes(const DimsExprs* inputs, int32_t input_count, const DimsExprs*, int32_t,
                          DimsExprs* outputs, int32_t output_count,
                          IExprBuilder& expressions) noexcept override {
    return layer_.output_shapes(inputs, input_count, outputs, output_count, expressions);
  }

  bool supportsFormatCombination(int32_t position, const DynamicPluginTensorDesc* given,
                                 int32_t input_count, int32_t output_count) noexcept override {
    Tensors tensors{input_count, output_count};
    if (layer_.check_counts(input_count, output_count) != SP_OK || position >= tensors.count()) {
      return false;
    }
    for (int32_t i = 0; i <= position; ++i) tensors.list[i] = to_tensor(given[i].desc, {});
    return layer_.supports_format(tensors, position) &&
           (!Layer::needs_trial(tensors, position) ||
            try_corners(given, input_count, Layer::Refusals::silent).status == SP_OK);
  }

  int32_t configurePlugin(const DynamicPluginTensorDesc* inputs, int32_t input_count,
                          const DynamicPluginTensorDesc*, int32_t) noexcept override {
    return try_corners(inputs, input_count, Layer::Refusals::reported).status;
  }

  size_t getWorkspaceSize(const DynamicPluginTensorDesc* inputs, int32_t input_count,
                          const DynamicPluginTensorDesc*, int32_t) const noexcept override {
    return layer_.reserve_workspace(
        try_corners(inputs, input_count, Layer::Refusals::reported).workspace_bytes);
  }

  int32_t getNbTactics() noexcept override { return layer_.tactic_count(); }

  int32_t getValidTactics(int32_t* tactics, int32_t count) noexcept override {
    return layer_.list_tactics(tactics, count);
  }

  const PluginFieldCollection* getFieldsToSerialize() noexcept override {
    return layer_.stored_fields(/*with_input_count=*/false);
  }

  // Running.

  IPluginV3* attachToContext(IPluginResourceContext* resources) noexcept override {
    std::unique_ptr<Plugin> attached(static_cast<Plugin*>(clone()));
    return attached && attached->set_up(resources) ? attached.release() : nullptr;
  }

  int32_t setTactic(int32_t tactic) noexcept override { return layer_.set_tactic(tactic); }

  int32_t onShapeChange(const PluginTensorDesc* inputs, int32_t input_count,
                        const PluginTensorDesc* outputs, int32_t output_count) noexcept override {
    SP_RETURN_IF_REFUSED(layer_.check_counts(input_count, output_count));
    // A builder that times the plugin is not documented to attach it first.
    if (fault_word_ == nullptr && !set_up(nullptr)) return SP_DEVICE_ERROR;
    return layer_.configure(to_tensors(inputs, input_count, outputs, output_count));
  }

  int32_t enqueue(const PluginTensorDesc* input_descriptors,
                  const PluginTensorDesc* output_descriptors, const void* const* inputs,
                  void* const* outputs, void* workspace, cudaStream_t stream) noexcept override {
    if (fault_word_ == nullptr || layer_.input_count() == 0) {
      return layer_.reporter().refuse(SP_NOT_CONFIGURED, "enqueued before it is set up");
    }
    const Tensors tensors = to_tensors(input_descriptors, layer_.input_count(), output_descriptors,
                                       layer_.output_count());
    return layer_.enqueue(tensors, {inputs, weights_.data(), outputs, workspace, fault_word_.get()},
                          stream, sp_enqueue);
  }

 private:
  // Gives the first refusal, or else the trial of the maximum.
  Layer::Trial try_corners(const DynamicPluginTensorDesc* inputs, int32_t count,
                           Layer::Refusals refusals) const {
    using Range = DynamicPluginTensorDesc;
    Layer::Trial trial{layer_.check_counts(count, 0), 0};
    for (const auto corner : {&Range::min, &Range::opt, &Range::max}) {
      if (trial.status != SP_OK) break;
      Tensors tensors{count, 0};
      for (int32_t i = 0; i < count; ++i) {
        tensors.list[i] = to_tensor(inputs[i].desc, inputs[i].*corner);
      }
      trial = layer_.try_inputs(tensors, refusals);
    }
    return trial;
  }

  bool set_up(const IPluginResourceContext* resources) {
    return guarded(layer_.identity().name, false, [&] {
      const Device device = Device::current();
      memory_.clear();
      weights_.clear();
      for (const sp_field& weight : layer_.weights()) {
        memory_.push_back(device.upload(weight.data, byte_size(weight)));
        weights_.push_back(memory_.back().get());
      }
      fault_word_ = faults::word_for(device, resources);
      return true;
    });
  }

  Layer layer_;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<const void*> weights_;
  std::shared_ptr<uint32_t> fault_word_;  // set once the weights are on the device
};

}  // namespace

IPluginV3* create_plugin(const Identity& identity, const PluginFieldCollection* given,
                         TensorRTPhase phase) noexcept {
  return Plugin::make(identity, [&](Layer& layer) {
    return layer.create(given, /*is_stored=*/phase == TensorRTPhase::kRUNTIME);
  });
}

}  // namespace sp::tensorrt
