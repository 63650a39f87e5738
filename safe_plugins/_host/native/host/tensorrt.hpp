// The user's TensorRT headers. Only some releases ship those of the safe runtime.
#pragma once

#include <NvInferRuntime.h>

#if __has_include(<NvInferSafeRuntime.h>) && __has_include(<NvInferSafePlugin.h>)
#include <NvInferConsistency.h>
#include <NvInferSafeRuntime.h>
#define HOST_HAS_SAFE 1
#endif

namespace host {

using namespace nvinfer1;
#ifdef HOST_HAS_SAFE
namespace safe = nvinfer2::safe;
#endif

}  // namespace host
