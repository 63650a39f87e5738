// The half of a safe plugin that runs, for every plugin of the C interface.
#pragma once

#include <NvInferSafeRuntime.h>

#include "tensorrt/layer.hpp"

namespace sp::tensorrt::safe {

using nvinfer2::safe::ISafeRecorder;

class RuntimePlugin : public nvinfer1::IPluginV3,
                      public nvinfer2::safe::IPluginV3OneSafeCore,
                      public nvinfer2::safe::IPluginV3OneSafeRuntime {
 public:
  RuntimePlugin(const Identity& identity, const sp_recorder& recorder)
      : layer_(identity, recorder) {}
  RuntimePlugin(const RuntimePlugin&) = delete;
  RuntimePlugin& operator=(const RuntimePlugin&) = delete;
  ~RuntimePlugin() noexcept override { release(); }

  // Null after a refusal. The caller owns the result. `recorder` may be null.
  static IPluginV3* create(const Identity& identity, const nvinfer1::PluginFieldCollection* fields,
                           nvinfer1::TensorRTPhase phase, ISafeRecorder* recorder);

  nvinfer1::IPluginCapability* getCapabilityInterface(
      nvinfer1::PluginCapabilityType type) noexcept override;
  IPluginV3* clone() noexcept override;

  const char* getPluginName() const noexcept override { return layer_.identity().name; }
  const char* getPluginVersion() const noexcept override { return layer_.identity().version; }
  const char* getPluginNamespace() const noexcept override { return layer_.identity().name_space; }

  const nvinfer1::PluginFieldCollection* getFieldsToSerialize() noexcept override {
    return layer_.stored_fields(/*with_input_count=*/true);
  }

  int32_t setTactic(int32_t tactic) noexcept override { return layer_.set_tactic(tactic); }
  int32_t initResource(const nvinfer2::safe::ISafePluginResourceContext* context) noexcept override;
  int32_t enqueue(const nvinfer2::safe::TensorDescriptor* input_descriptors,
                  const nvinfer2::safe::TensorDescriptor* output_descriptors,
                  const void* const* inputs, void* const* outputs, void* workspace,
                  cudaStream_t stream) noexcept override;

 protected:
  Layer layer_;

 private:
  sp_status upload_weights();
  void release();

  nvinfer2::safe::ISafeMemAllocator* allocator_ = nullptr;
  ISafeRecorder* context_recorder_ = nullptr;
  void* weights_[kMaxWeights] = {};
  uint32_t* fault_word_ = nullptr;  // set once the weights are on the device
};

// What the two libraries differ in. One has build_plugin.cpp, and the other runtime_only.cpp.
extern const bool kCanBuild;
extern const sp_recorder kDefaultRecorder;  // until TensorRT has given one
RuntimePlugin* new_plugin(const Identity& identity, const sp_recorder& recorder);

}  // namespace sp::tensorrt::safe
