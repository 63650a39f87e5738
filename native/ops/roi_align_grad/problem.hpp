#pragma once

#include "ops/roi_common/problem.hpp"
#include "ops/roi_common/sampling.hpp"

namespace sp {

// The longest chain of additions that a pixel takes in float32. The rounding of a longer one could
// exceed the tolerance, so it is done in float64, and so is one that overflows.
constexpr int32_t kLongestFloat32Chain = 1600;

// The adjoint of average ROIAlign: `bins` is read and `map` is written. `bins` may be empty.
struct RoiAlignGrad : Regions {
  Sampling sampling;
};

}  // namespace sp
