#pragma once

#include "regions/binning.hpp"
#include "regions/problem.hpp"

namespace sp {

struct RoiPool : Regions {
  float scale;
};

}  // namespace sp
