// From the level table and a sample's location to its four taps. Every device uses this, so that
// what keeps the reads inside the value tensor is written once.
//
// `Math` gives the types Real and Int, which are scalars or vectors, and multiply_add, truncate and
// to_real on them.
#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"
#include "ops/deformable_attention/problem.hpp"

namespace sp {

template <class Int>
struct Level {
  Int height;
  Int width;
  Int start;
};

SP_INLINE int64_t read_integer(const void* table, sp_type type, int32_t index) {
  return type == SP_INT64 ? static_cast<const int64_t*>(table)[index]
                          : static_cast<const int32_t*>(table)[index];
}

// All zeros, unless the level has pixels and lies inside the value tensor.
SP_INLINE Level<int32_t> read_level(const DeformableAttention& problem, const void* shapes,
                                    const void* starts, int32_t level) {
  const int64_t height = read_integer(shapes, problem.shape_type, 2 * level);
  const int64_t width = read_integer(shapes, problem.shape_type, 2 * level + 1);
  const int64_t start = read_integer(starts, problem.start_type, level);
  if (min(height, width) < 1 || max(height, width) > problem.positions) return {};
  if (start < 0 || start > problem.positions - height * width) return {};
  return {static_cast<int32_t>(height), static_cast<int32_t>(width), static_cast<int32_t>(start)};
}

// The two pixels around a position, along one axis. One that is outside the level has weight 0, and
// the index of the other.
template <class Math>
struct Neighbours {
  using Real = typename Math::Real;
  using Int = typename Math::Int;

  Int indices[2];
  Real weights[2];
  decltype(Int{} < Int{}) is_inside;

  // `location` is finite, and `size` is 0 to kMaxPositions.
  SP_INLINE Neighbours(Real location, Int size) {
    // From -1 and from 2 outwards, no level has a pixel in reach.
    const Real raised = location < -1 ? Real{} - 1 : location;
    const Real near = raised > 2 ? Real{} + 2 : raised;
    const Real pixels = Math::to_real(size);
    // Rounded once, so its sign is exact, and its error does not grow with the level's size.
    const auto past_centre_of = [&](Int pixel) {
      return Math::multiply_add(near, pixels, -0.5F - Math::to_real(pixel));
    };
    const Int guess = Math::truncate(near * pixels - 0.5F);  // the lower pixel, or the higher
    const Int low = past_centre_of(guess) < 0 ? guess - 1 : guess;
    const Int high = low + 1;
    const auto has_low = (low >= 0) & (low < size);
    const auto has_high = (high >= 0) & (high < size);
    indices[0] = has_low ? low : Int{};
    indices[1] = has_high ? high : indices[0];
    weights[0] = has_low ? -past_centre_of(high) : Real{};
    weights[1] = has_high ? past_centre_of(low) : Real{};
    is_inside = has_low | has_high;
  }
};

constexpr int kTaps = 4;
constexpr int32_t kOutside = -1;

template <class Math>
struct Taps {
  using Real = typename Math::Real;
  using Int = typename Math::Int;

  Int offsets[kTaps];  // from a head's first element in its image; or all kOutside
  Real weights[kTaps];
  decltype(Int{} < Int{}) is_finite;  // if not, the sample is outside

  SP_INLINE Taps(Real x, Real y, Real weight, const Level<Int>& level, int32_t position_stride) {
    is_finite = x * 0 + y * 0 + weight * 0 == 0;
    const Neighbours<Math> columns(is_finite ? x : Real{}, level.width);
    const Neighbours<Math> rows(is_finite ? y : Real{}, level.height);
    const auto is_inside = is_finite & rows.is_inside & columns.is_inside;
    const Real kept = is_inside ? weight : Real{};
    for (int tap = 0; tap < kTaps; ++tap) {
      const Int position =
          level.start + rows.indices[tap / 2] * level.width + columns.indices[tap % 2];
      offsets[tap] = is_inside ? position * position_stride : Int{} + kOutside;
      weights[tap] = kept * rows.weights[tap / 2] * columns.weights[tap % 2];
    }
  }
};

}  // namespace sp
