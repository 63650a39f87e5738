// Three ways to read a group's blocks. The block of pixel (y, x) is at row(y) + x * pixel_step.
#pragma once

#include <cstdint>

#include "ops/roi_common/cpu_channel_blocks.hpp"

namespace sp::SP_TARGET {

using BlockWidth = Constant<kBlockLanes>;  // a constant width unrolls the loops over it

// Blocks that lie in memory with their lanes side by side.
template <class Vector, class T, class Width = int32_t>
struct DirectView {
  const T* data;
  int64_t row_step;
  int64_t pixel_step;
  Width width;

  SP_INLINE const T* row(int32_t y) const { return data + y * row_step; }
  SP_INLINE Vector read(const T* block, int32_t lane) const { return load<Vector>(block + lane); }
};

// The same, in a ring of rows that were copied to the workspace.
template <class Vector>
struct PackedView {
  using Lane = LaneOf<Vector>;

  const Lane* data;
  int64_t row_step;
  int32_t first_row;  // the one at `data`; those above it are at the end of the ring
  int32_t height;
  BlockWidth pixel_step;
  BlockWidth width;

  SP_INLINE const Lane* row(int32_t y) const {
    return data + (y - first_row + (y < first_row ? height : 0)) * row_step;
  }
  SP_INLINE Vector read(const Lane* block, int32_t lane) const {
    return load<Vector>(block + lane);
  }
};

// Any tensor, one element at a time: for boxes too few or too large to be worth a copy.
template <class Vector, class T>
struct GatheredView {
  const T* data;
  int64_t row_step;
  int64_t pixel_step;
  int64_t channel_step;
  int32_t channels;
  BlockWidth width;

  SP_INLINE const T* row(int32_t y) const { return data + y * row_step; }
  SP_INLINE Vector read(const T* block, int32_t lane) const {
    if (lane >= channels) return Vector{};
    return gather<Vector>(block + lane * channel_step, channels - lane, channel_step);
  }
};

}  // namespace sp::SP_TARGET
