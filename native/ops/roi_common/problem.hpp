#pragma once

#include "core/layout.hpp"
#include "ops/roi_common/boxes.hpp"
#include "safe_plugins.h"

namespace sp {

// What the region operators have in common. A block of either tensor holds under 2^31 pixels.
// inputs: the map or the bins' gradient, the boxes, and the batch indices if they come apart.
struct Regions {
  sp_type type;
  Layout map;
  Layout bins;  // one image per box, in the map's format
  Boxes boxes;
};

}  // namespace sp
