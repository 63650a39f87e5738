// How ROI pool cuts a box into bins of whole pixels, one axis at a time.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "ops/roi_common/boxes.hpp"

namespace sp {

// The arithmetic is float32 on purpose: exact edges would differ from those of torchvision and
// ONNX Runtime, whose last bin sometimes takes a pixel beyond the box.
class BinnedAxis {
 public:
  SP_INLINE BinnedAxis(float scale, Side side, int32_t bins, int32_t pixels)
      : start_(nearest_pixel(side.from * scale)), pixels_(pixels) {
    const int32_t length = max(nearest_pixel(side.to * scale) - start_ + 1, 1);
    bin_length_ = static_cast<float>(length) / static_cast<float>(bins);
  }

  // Clipped to the map, and so possibly empty. Both ends rise with `bin`.
  SP_INLINE Span pixels(int32_t bin) const {
    return {edge(floorf(static_cast<float>(bin) * bin_length_)),
            edge(ceilf(static_cast<float>(bin + 1) * bin_length_))};
  }

 private:
  // The clamp keeps every edge within int32.
  SP_INLINE static int32_t nearest_pixel(float position) {
    return static_cast<int32_t>(roundf(clamp(position, -0x1p29F, 0x1p29F)));
  }

  SP_INLINE int32_t edge(float offset) const {
    return clamp(start_ + static_cast<int32_t>(offset), 0, pixels_);
  }

  int32_t start_;
  int32_t pixels_;
  float bin_length_;
};

}  // namespace sp
