#pragma once

#include <cstdint>

#include "ops/roi_common/problem.hpp"
#include "ops/roi_common/sampling.hpp"

namespace sp {

// The numbers are those of the `mode` field.
enum class Reduction : int32_t {
  max_corner = 0,  // ONNX and TensorRT: the largest weight * corner of any sample
  average = 1,
  max_sample = 2,  // mmcv: the largest interpolated sample
};

struct RoiAlign : Regions {
  Sampling sampling;
  Reduction reduction;
};

}  // namespace sp
