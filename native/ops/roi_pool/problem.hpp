#pragma once

#include "ops/roi_common/binning.hpp"
#include "ops/roi_common/problem.hpp"

namespace sp {

struct RoiPool : Regions {
  float scale;
};

}  // namespace sp
