// Three ways to read a group's cells. Pixel (y, x) is at origin + y * row_step + x * pixel_step.
#pragma once

#include <cstdint>

#include "regions/cpu_cells.hpp"

namespace sp::SP_TARGET {

// Cells in the workspace. Their width is a constant, which unrolls the loops over it.
template <class Vector>
struct StagedView {
  const LaneOf<Vector>* data;
  int64_t origin;
  int64_t row_step;
  static constexpr Constant<kCellLanes> pixel_step = {};
  static constexpr Constant<kCellLanes> width = {};

  SP_INLINE Vector read(const LaneOf<Vector>* cell, int32_t lane) const {
    return load<Vector>(cell + lane);
  }
};

// A tensor whose format keeps the group's channels side by side.
template <class Vector, class T, class Width = int32_t>
struct DirectView {
  const T* data;
  int64_t origin;
  int64_t row_step;
  int64_t pixel_step;
  Width width;

  SP_INLINE Vector read(const T* cell, int32_t lane) const { return load<Vector>(cell + lane); }
};

// Any tensor, one element at a time: for boxes too few or too large to be worth staging.
template <class Vector, class T>
struct GatheredView {
  const T* data;
  int64_t origin;
  int64_t row_step;
  int64_t pixel_step;
  int64_t channel_step;
  int32_t channels;
  static constexpr Constant<kCellLanes> width = {};

  SP_INLINE Vector read(const T* cell, int32_t lane) const {
    if (lane >= channels) return Vector{};
    return gather<Vector>(cell + lane * channel_step, channels - lane, channel_step);
  }
};

}  // namespace sp::SP_TARGET
