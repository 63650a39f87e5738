// One IPluginV3 for every plugin of the C interface.
#pragma once

#include <NvInferRuntime.h>

#include "tensorrt/fields.hpp"

namespace sp::tensorrt {

// Null after a refusal, which is logged. The caller owns the result.
nvinfer1::IPluginV3* create_plugin(const Identity& identity,
                                   const nvinfer1::PluginFieldCollection* fields,
                                   nvinfer1::TensorRTPhase phase) noexcept;

}  // namespace sp::tensorrt
