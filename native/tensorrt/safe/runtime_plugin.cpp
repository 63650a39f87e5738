#include "tensorrt/safe/runtime_plugin.hpp"

#include <cuda_runtime_api.h>

#include <memory>
#include <utility>

#include "tensorrt/safe/descriptors.hpp"

namespace sp::tensorrt::safe {
namespace {

using namespace nvinfer2::safe;
using nvinfer1::PluginCapabilityType;

constexpr uint64_t kWeightAlignment = 256;  // as cudaMalloc's, so that kernels can load vectors

// The kernels set the low half of the mask.
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

ErrorCode error_code(sp_status status) {
  switch (status) {
    case SP_BAD_TENSOR:
      return ErrorCode::kINVALID_CONFIG;
    case SP_NOT_CONFIGURED:
    case SP_CORRUPT_STATE:
      return ErrorCode::kINVALID_STATE;
    case SP_DEVICE_ERROR:
      return ErrorCode::kFAILED_EXECUTION;
    default:
      return ErrorCode::kINVALID_ARGUMENT;
  }
}

sp_recorder to_recorder(ISafeRecorder* recorder) {
  if (recorder == nullptr) return kDefaultRecorder;
  return {recorder, [](void* context, sp_status status, const char* message) {
            static_cast<ISafeRecorder*>(context)->reportError(error_code(status), message);
          }};
}

std::unique_ptr<RuntimePlugin> allocate(const Identity& identity, const Reporter& reporter) {
  std::unique_ptr<RuntimePlugin> plugin(new_plugin(identity, reporter.recorder));
  if (plugin == nullptr) reporter.refuse(SP_NOT_CONFIGURED, "there is no memory for the plugin");
  return plugin;
}

}  // namespace

IPluginV3* RuntimePlugin::create(const Identity& identity, const PluginFieldCollection* fields,
                                 TensorRTPhase phase, ISafeRecorder* recorder) {
  const Reporter reporter{to_recorder(recorder), identity.name};
  const bool is_stored = phase == TensorRTPhase::kRUNTIME;
  if (!is_stored && !kCanBuild) {
    reporter.refuse(SP_BAD_ARGUMENT, "this library only runs engines; build with the other one");
    return nullptr;
  }
  auto plugin = allocate(identity, reporter);
  return plugin && plugin->layer_.create(fields, is_stored) == SP_OK ? plugin.release() : nullptr;
}

IPluginCapability* RuntimePlugin::getCapabilityInterface(PluginCapabilityType type) noexcept {
  if (type == PluginCapabilityType::kCORE) return static_cast<IPluginV3OneSafeCore*>(this);
  if (type == PluginCapabilityType::kRUNTIME) return static_cast<IPluginV3OneSafeRuntime*>(this);
  return nullptr;
}

// Without what is on the device: initResource always follows.
IPluginV3* RuntimePlugin::clone() noexcept {
  auto plugin = allocate(layer_.identity(), layer_.reporter());
  return plugin && plugin->layer_.create_like(layer_) == SP_OK ? plugin.release() : nullptr;
}

int32_t RuntimePlugin::initResource(const ISafePluginResourceContext* context) noexcept {
  release();
  const Reporter& reporter = layer_.reporter();
  if (context == nullptr) return reporter.refuse(SP_BAD_ARGUMENT, "the resource context is null");
  allocator_ = context->getSafeMemAllocator();
  context_recorder_ = context->getSafeRecorder();
  if (context_recorder_ != nullptr) {
    SP_RETURN_IF_REFUSED(layer_.set_recorder(to_recorder(context_recorder_)));
  }
  RuntimeErrorInformation* const errors = context->getRuntimeErrorInformation();
  if (errors == nullptr) {
    return reporter.refuse(SP_BAD_ARGUMENT, "the context has no buffer for runtime errors");
  }
  if (layer_.weights().count > 0) SP_RETURN_IF_REFUSED(upload_weights());
  fault_word_ = reinterpret_cast<uint32_t*>(&errors->bitMask);  // which is on the device
  return SP_OK;
}

int32_t RuntimePlugin::enqueue(const TensorDescriptor* input_descriptors,
                               const TensorDescriptor* output_descriptors,
                               const void* const* inputs, void* const* outputs, void* workspace,
                               cudaStream_t stream) noexcept {
  const Reporter& reporter = layer_.reporter();
  if (fault_word_ == nullptr) {
    return reporter.refuse(SP_NOT_CONFIGURED, "enqueued before initResource has succeeded");
  }
  if (layer_.input_count() == 0) {
    return reporter.refuse(SP_NOT_CONFIGURED, "enqueued or stored before configurePlugin");
  }
  Descriptors descriptors(layer_.input_count(), layer_.output_count());
  SP_RETURN_IF_REFUSED(
      descriptors.add_all(input_descriptors, output_descriptors, Stage::built, reporter));
  return layer_.enqueue(descriptors.tensors_for(layer_),
                        {inputs, weights_, outputs, workspace, fault_word_}, stream,
                        sp_enqueue_with_runtime_errors);
}

sp_status RuntimePlugin::upload_weights() {
  const Reporter& reporter = layer_.reporter();
  if (allocator_ == nullptr || context_recorder_ == nullptr) {
    return reporter.refuse(SP_BAD_ARGUMENT, "weights need the context's allocator and recorder");
  }
  void** place = weights_;
  for (const sp_field& weight : layer_.weights()) {
    void* const memory = *place++ =
        allocator_->allocate(byte_size(weight), kWeightAlignment, MemoryPlacement::kGPU,
                             MemoryUsage::kIMMUTABLE, *context_recorder_);
    if (memory == nullptr) {
      return reporter.refuse(SP_DEVICE_ERROR, "there is no device memory for ", weight.name);
    }
    cudaError_t error = cudaMemcpy(memory, weight.data, byte_size(weight), cudaMemcpyHostToDevice);
    if (error == cudaSuccess) error = cudaStreamSynchronize(nullptr);  // the copy is only staged
    if (error != cudaSuccess) {
      return reporter.refuse(SP_DEVICE_ERROR, "copying ", weight.name,
                             " failed: ", cudaGetErrorString(error));
    }
  }
  return SP_OK;
}

void RuntimePlugin::release() {
  fault_word_ = nullptr;
  for (void*& weight : weights_) {
    if (weight == nullptr) continue;
    allocator_->deallocate(std::exchange(weight, nullptr), MemoryPlacement::kGPU,
                           *context_recorder_);
  }
}

}  // namespace sp::tensorrt::safe
