#pragma once

#include <cstdint>

#include "regions/problem.hpp"
#include "regions/sampling.hpp"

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
