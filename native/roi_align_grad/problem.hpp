#pragma once

#include "regions/problem.hpp"
#include "regions/sampling.hpp"

namespace sp {

// The adjoint of average ROIAlign: `bins` is read and `map` is written. `bins` may be empty.
struct RoiAlignGrad : Regions {
  Sampling sampling;
};

}  // namespace sp
