// A box is worked through in strips of bin rows, so that its intermediate blocks stay in the cache.
#pragma once

#include <cstdint>

#include "cpu/tasks.hpp"
#include "ops/roi_common/cpu_stencils.hpp"

namespace sp::SP_TARGET {

template <class Lane>
class Strips {
 public:
  static constexpr int64_t kBudget = 4096;  // lanes, unless one row needs more

  Strips(const Layout& bin_layout, int64_t max_columns, int64_t widest, Arena& arena)
      : lines(arena.take<Lane>(line_lanes(max_columns, widest))),
        bins(arena.take<Lane>(max(kBudget, bin_layout.width * widest))),
        height_(static_cast<int32_t>(bin_layout.height)),
        width_(static_cast<int32_t>(bin_layout.width)) {}

  static int64_t line_lanes(int64_t max_columns, int64_t widest) {
    return max(kBudget, max_columns * widest);
  }

  // Calls body(rows) for each strip of a box whose blocks have `block_width` lanes.
  template <class Body>
  SP_INLINE void for_each(const Stencil& stencil, int32_t block_width, Body body) const {
    const int64_t row_lanes = int64_t{max(stencil.column_pixels.count, width_)} * block_width;
    const int32_t step = row_lanes * height_ <= kBudget
                             ? height_
                             : static_cast<int32_t>(max<int64_t>(kBudget / row_lanes, 1));
    for (int32_t row = 0; row < height_; row += step) body(Span{row, min(row + step, height_)});
  }

  Lane* const lines;  // a block for each row of the strip and each listed column
  Lane* const bins;   // a block for each bin of the strip

 private:
  int32_t height_;
  int32_t width_;
};

}  // namespace sp::SP_TARGET
