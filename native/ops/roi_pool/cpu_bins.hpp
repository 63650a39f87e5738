// ROI pool for any box and format: a separable maximum of keys.
#pragma once

#include <cstdint>

#include "ops/roi_common/cpu_reducer.hpp"
#include "ops/roi_common/cpu_separable.hpp"
#include "ops/roi_pool/problem.hpp"

namespace sp::SP_TARGET {

struct WholePixels {
  float scale;

  explicit WholePixels(const RoiPool& problem) : scale(problem.scale) {}

  // Neighbouring bins share at most one pixel.
  static int32_t max_taps(int32_t bins, int32_t pixels) { return pixels + bins; }

  BinnedAxis axis(Side side, int32_t bins, int32_t pixels) const {
    return {scale, side, bins, pixels};
  }

  template <class Visitor>
  SP_INLINE static void for_each_tap(const BinnedAxis& axis, int32_t bin, Visitor visit) {
    const Span pixels = axis.pixels(bin);
    for (int32_t pixel = pixels.begin; pixel < pixels.end; ++pixel) visit(Tap{pixel, 1});
  }
};

struct Maximum {
  using Vector = Ints;
  SP_INLINE static Ints start(Ints keys, Floats) { return keys; }
  SP_INLINE static Ints add(Ints best, Ints keys, Floats) { return maximum(best, keys); }
};

using BinPooler = BoxReducer<WholePixels, SeparableReduction<Maximum>>;

}  // namespace sp::SP_TARGET
