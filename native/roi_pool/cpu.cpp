// ROI pool: a separable maximum of keys.
#include "core/kernels.hpp"
#include "regions/cpu_forward.hpp"
#include "regions/cpu_separable.hpp"
#include "roi_pool/problem.hpp"

namespace sp::SP_TARGET {
namespace {

struct WholePixels {
  float scale;

  // Neighbouring bins share at most one pixel.
  static int32_t most_taps(int32_t bins, int32_t pixels) { return pixels + bins; }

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

using Kernel = Forward<WholePixels, SeparableReduction<Maximum>>;

}  // namespace

int64_t workspace_bytes(const RoiPool& problem, int32_t threads) {
  return Kernel(problem, {problem.scale}).workspace_bytes(threads);
}

DeviceError run(const RoiPool& problem, const Launch& launch) {
  const Kernel kernel(problem, {problem.scale});
  with_type(problem.type, [&](auto element) { kernel.run<decltype(element)>(launch); });
  return nullptr;
}

}  // namespace sp::SP_TARGET
