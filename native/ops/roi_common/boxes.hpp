// Reads and vets the boxes of the region operators. They are inputs 1 and 2 of each.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "core/element_types.hpp"
#include "safe_plugins.h"

namespace sp {

// Along one axis, in the image's coordinates. `to` may be less than `from`.
struct Side {
  float from;
  float to;
};

struct Box {
  Side rows;
  Side columns;
  int32_t image;
  uint32_t faults;  // unless this is zero, the rest means nothing
};

struct Boxes {
  int32_t count;
  int32_t images;
  sp_type corner_type;
  sp_type index_type;
  bool index_comes_first;  // [K,5], with no tensor of indices

  SP_INLINE Box read(const void* rois, const void* indices, int64_t box) const {
    const int64_t first = index_comes_first ? 5 * box + 1 : 4 * box;
    Box result{{element(rois, first + 1), element(rois, first + 3)},
               {element(rois, first), element(rois, first + 2)},
               index_comes_first ? image_at(element(rois, first - 1)) : image_at(indices, box),
               0};
    if (!is_finite(result.rows) || !is_finite(result.columns)) {
      result.faults |= SP_FAULT_BOX_NOT_FINITE;
    }
    if (result.image < 0) result.faults |= SP_FAULT_BATCH_INDEX;
    return result;
  }

 private:
  SP_INLINE static bool is_finite(Side side) {
    return sp::is_finite(side.from) && sp::is_finite(side.to);
  }

  SP_INLINE float element(const void* rois, int64_t index) const {
    return corner_type == SP_FLOAT16 ? to_float(static_cast<const Half*>(rois)[index])
                                     : static_cast<const float*>(rois)[index];
  }

  // Both give -1 where there is no such image.
  SP_INLINE int32_t image_at(float index) const {
    const bool exists = index >= 0 && static_cast<double>(index) < images && floorf(index) == index;
    return exists ? static_cast<int32_t>(index) : -1;
  }

  SP_INLINE int32_t image_at(const void* indices, int64_t box) const {
    const int64_t index = index_type == SP_INT64 ? static_cast<const int64_t*>(indices)[box]
                                                 : static_cast<const int32_t*>(indices)[box];
    return index >= 0 && index < images ? static_cast<int32_t>(index) : -1;
  }
};

}  // namespace sp
