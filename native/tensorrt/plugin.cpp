#include "tensorrt/plugin.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "core/limits.hpp"
#include "tensorrt/device.hpp"
#include "tensorrt/faults.hpp"
#include "tensorrt/logging.hpp"
#include "tensorrt/platform.hpp"
#include "tensorrt/state.hpp"

namespace sp::tensorrt {
namespace {

using namespace nvinfer1;

static_assert(Dims::MAX_DIMS == SP_MAX_RANK);

sp_tensor to_tensor(const PluginTensorDesc& descriptor, const Dims& dims) {
  sp_tensor tensor{{dims.nbDims, {}},
                   static_cast<sp_type>(descriptor.type),
                   static_cast<sp_format>(descriptor.format)};
  std::copy_n(dims.d, std::clamp(dims.nbDims, 0, Dims::MAX_DIMS), tensor.shape.extents);
  return tensor;
}

// The C interface knows an expression by a 64-bit handle, which here is its address.
int64_t to_handle(const IDimensionExpr* expression) {
  return reinterpret_cast<intptr_t>(expression);
}

const IDimensionExpr* to_expression(int64_t handle) {
  return reinterpret_cast<const IDimensionExpr*>(static_cast<intptr_t>(handle));
}

int64_t make_constant(void* builder, int64_t value) {
  return to_handle(static_cast<IExprBuilder*>(builder)->constant(value));
}

int64_t make_field(void* builder, const char*, int32_t, int64_t value) {
  return make_constant(builder, value);
}

int64_t make_operation(void* builder, sp_operation operation, int64_t left, int64_t right) {
  return to_handle(static_cast<IExprBuilder*>(builder)->operation(
      static_cast<DimensionOperation>(operation), *to_expression(left), *to_expression(right)));
}

sp_status create(const Identity& identity, const Fields& fields, const sp_recorder* recorder,
                 State& state) {
  return sp_create(state.get(), SP_PLUGIN_BYTES, identity.name, identity.version,
                   fields.own().data(), static_cast<int32_t>(fields.own().size()), recorder);
}

class Plugin final : public IPluginV3,
                     public IPluginV3OneCore,
                     public IPluginV3OneBuild,
                     public IPluginV3OneRuntime {
 public:
  Plugin(const Identity& identity, std::shared_ptr<const Fields> fields, const State& state)
      : identity_(identity), fields_(std::move(fields)), state_(state) {}

  IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
    if (type == PluginCapabilityType::kBUILD) return static_cast<IPluginV3OneBuild*>(this);
    if (type == PluginCapabilityType::kRUNTIME) return static_cast<IPluginV3OneRuntime*>(this);
    return static_cast<IPluginV3OneCore*>(this);
  }

  // Without what is on a device, since the clone may be meant for another.
  IPluginV3* clone() noexcept override {
    return guarded<IPluginV3*>(identity_.name, nullptr, [&] {
      // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): guarded catches it
      return new Plugin(identity_, fields_, state_);
    });
  }

  const char* getPluginName() const noexcept override { return identity_.name; }
  const char* getPluginVersion() const noexcept override { return identity_.version; }
  const char* getPluginNamespace() const noexcept override { return identity_.name_space; }

  // Building. Nothing here calls CUDA.

  int32_t getNbOutputs() const noexcept override {
    int32_t count = 0;
    sp_output_count(state_.get(), &count);
    return count;
  }

  int32_t getOutputDataTypes(DataType* outputs, int32_t output_count, const DataType* inputs,
                             int32_t input_count) const noexcept override {
    if (!fits(input_count, output_count)) return SP_BAD_ARGUMENT;
    sp_type given[kMaxTensors] = {}, expected[kMaxTensors] = {};
    for (int32_t i = 0; i < input_count; ++i) given[i] = static_cast<sp_type>(inputs[i]);
    const sp_status status =
        sp_output_types(state_.get(), given, input_count, expected, output_count);
    for (int32_t i = 0; i < output_count; ++i) outputs[i] = static_cast<DataType>(expected[i]);
    return status;
  }

  int32_t getOutputShapes(const DimsExprs* inputs, int32_t input_count, const DimsExprs*, int32_t,
                          DimsExprs* outputs, int32_t output_count,
                          IExprBuilder& expressions) noexcept override {
    if (!fits(input_count, output_count)) return SP_BAD_ARGUMENT;
    sp_shape given[kMaxTensors] = {}, expected[kMaxTensors] = {};
    for (int32_t i = 0; i < input_count; ++i) {
      given[i].rank = inputs[i].nbDims;
      std::transform(inputs[i].d, inputs[i].d + inputs[i].nbDims, given[i].extents, to_handle);
    }
    const sp_shape_builder builder{&expressions, make_constant, make_field, make_operation};
    const sp_status status =
        sp_output_shapes(state_.get(), &builder, given, input_count, expected, output_count);
    for (int32_t i = 0; i < output_count; ++i) {
      outputs[i].nbDims = expected[i].rank;
      std::transform(expected[i].extents, expected[i].extents + expected[i].rank, outputs[i].d,
                     to_expression);
    }
    return status;
  }

  bool supportsFormatCombination(int32_t position, const DynamicPluginTensorDesc* tensors,
                                 int32_t input_count, int32_t output_count) noexcept override {
    if (!fits(input_count, output_count) || position >= input_count + output_count) return false;
    sp_tensor given[kMaxTensors] = {};
    for (int32_t i = 0; i <= position; ++i) given[i] = to_tensor(tensors[i].desc, {});
    int32_t is_supported = 0;
    sp_supports_format(state_.get(), position, given, input_count, &is_supported);
    if (is_supported == 0) return false;
    const auto is_linear = [](const sp_tensor& tensor) { return tensor.format == SP_LINEAR; };
    if (position != input_count - 1 || std::all_of(given, given + input_count, is_linear)) {
      return true;
    }
    // A vectorised format may suit only some shapes, and a refusal later would end the build.
    State silent;
    return create(identity_, *fields_, nullptr, silent) == SP_OK &&
           configure_corners(tensors, input_count, silent) == SP_OK;
  }

  int32_t configurePlugin(const DynamicPluginTensorDesc* inputs, int32_t input_count,
                          const DynamicPluginTensorDesc*, int32_t) noexcept override {
    State trial = state_;
    return configure_corners(inputs, input_count, trial);
  }

  size_t getWorkspaceSize(const DynamicPluginTensorDesc* inputs, int32_t input_count,
                          const DynamicPluginTensorDesc*, int32_t) const noexcept override {
    State trial = state_;
    size_t bytes = 0;
    if (configure_corners(inputs, input_count, trial) == SP_OK) {
      sp_workspace_size(trial.get(), &bytes);
    }
    return bytes;
  }

  const PluginFieldCollection* getFieldsToSerialize() noexcept override {
    return fields_->stored();
  }

  // Running.

  IPluginV3* attachToContext(IPluginResourceContext* resources) noexcept override {
    std::unique_ptr<Plugin> attached(static_cast<Plugin*>(clone()));
    return attached && attached->set_up(resources) ? attached.release() : nullptr;
  }

  int32_t setTactic(int32_t tactic) noexcept override {
    return tactic == 0 ? SP_OK : refuse(SP_BAD_ARGUMENT, "the only tactic is 0");
  }

  int32_t onShapeChange(const PluginTensorDesc* inputs, int32_t input_count,
                        const PluginTensorDesc* outputs, int32_t output_count) noexcept override {
    if (!fits(input_count, output_count)) return SP_BAD_ARGUMENT;
    // A builder that times the plugin is not documented to attach it first.
    if (fault_word_ == nullptr && !set_up(nullptr)) return SP_DEVICE_ERROR;
    input_count_ = input_count;
    output_count_ = output_count;
    return configure(inputs, outputs);
  }

  int32_t enqueue(const PluginTensorDesc* input_descriptors,
                  const PluginTensorDesc* output_descriptors, const void* const* inputs,
                  void* const* outputs, void* workspace, cudaStream_t stream) noexcept override {
    if (input_count_ == 0) return refuse(SP_NOT_CONFIGURED, "enqueued before it is set up");
    // These descriptors are the ones that the buffers fit, and checking them is only arithmetic.
    if (const sp_status status = configure(input_descriptors, output_descriptors)) return status;
    sp_launch launch{};
    launch.inputs = inputs;
    launch.input_count = input_count_;
    launch.weights = weights_.data();
    launch.weight_count = static_cast<int32_t>(weights_.size());
    launch.outputs = outputs;
    launch.output_count = output_count_;
    launch.workspace = workspace;
    sp_workspace_size(state_.get(), &launch.workspace_bytes);
    launch.fault_word = fault_word_.get();
    launch.stream = stream;
    return sp_enqueue(state_.get(), &launch);
  }

 private:
  sp_status refuse(sp_status status, const char* message) const {
    log_error(identity_.name, message);
    return status;
  }

  // Lists of tensors live on the stack, so that running allocates nothing.
  bool fits(int32_t input_count, int32_t output_count) const {
    if (input_count >= 0 && output_count >= 0 && input_count <= kMaxTensors - output_count) {
      return true;
    }
    log_error(identity_.name, "there are too many tensors");
    return false;
  }

  // Leaves `state` configured for the maximum.
  sp_status configure_corners(const DynamicPluginTensorDesc* inputs, int32_t count,
                              State& state) const {
    using Range = DynamicPluginTensorDesc;
    sp_status status = fits(count, 0) ? SP_OK : SP_BAD_ARGUMENT;
    for (const auto corner : {&Range::min, &Range::opt, &Range::max}) {
      if (status != SP_OK) break;
      sp_tensor given[kMaxTensors] = {};
      for (int32_t i = 0; i < count; ++i) given[i] = to_tensor(inputs[i].desc, inputs[i].*corner);
      status = sp_configure(state.get(), given, count, platform::backend(), 1);
    }
    return status;
  }

  sp_status configure(const PluginTensorDesc* inputs, const PluginTensorDesc* outputs) {
    sp_tensor given[kMaxTensors];
    const auto convert = [](const PluginTensorDesc& one) { return to_tensor(one, one.dims); };
    sp_tensor* const results = std::transform(inputs, inputs + input_count_, given, convert);
    std::transform(outputs, outputs + output_count_, results, convert);
    const sp_status status =
        sp_configure(state_.get(), given, input_count_, platform::backend(), 1);
    if (status != SP_OK || state_.has_outputs(results, output_count_)) return status;
    return refuse(SP_BAD_TENSOR, kWrongOutputs);
  }

  bool set_up(const IPluginResourceContext* resources) {
    return guarded(identity_.name, false, [&] {
      const Device device = Device::current();
      memory_.clear();
      weights_.clear();
      for (const std::vector<std::byte>* values : fields_->weights()) {
        memory_.push_back(device.upload(values->data(), values->size()));
        weights_.push_back(memory_.back().get());
      }
      fault_word_ = faults::word_for(device, resources);
      return true;
    });
  }

  Identity identity_;
  std::shared_ptr<const Fields> fields_;
  State state_;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<const void*> weights_;
  std::shared_ptr<uint32_t> fault_word_;  // set once the weights are on the device
  int32_t input_count_ = 0;
  int32_t output_count_ = 0;
};

}  // namespace

IPluginV3* create_plugin(const Identity& identity, const PluginFieldCollection* given,
                         TensorRTPhase phase) noexcept {
  return guarded<IPluginV3*>(identity.name, nullptr, [&]() -> IPluginV3* {
    auto fields = std::make_shared<Fields>(identity, given, phase == TensorRTPhase::kRUNTIME);
    State state;
    const sp_status status = create(identity, *fields, &kLoggingRecorder, state);
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): guarded catches it
    return status == SP_OK ? new Plugin(identity, std::move(fields), state) : nullptr;
  });
}

}  // namespace sp::tensorrt
