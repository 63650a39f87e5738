// Boxes, their codings and their overlap, for every device. Each step is one float32 operation, so
// that all devices keep the same boxes.
#pragma once

#include <cfloat>

#include "core/arithmetic.hpp"
#include "ops/nms/exponential.hpp"

namespace sp::nms {

// Four numbers as they are stored. In the centred coding, x1 and y1 are the centre, and x2 and y2
// the size.
struct alignas(16) Box {
  float x1, y1, x2, y2;

  // Exchanges corners where needed. A minimum and a maximum could lose a NaN.
  SP_INLINE Box ordered() const {
    const bool flips_x = x2 < x1;
    const bool flips_y = y2 < y1;
    return {flips_x ? x2 : x1, flips_y ? y2 : y1, flips_x ? x1 : x2, flips_y ? y1 : y2};
  }

  SP_INLINE float area() const { return fabsf((x2 - x1) * (y2 - y1)); }

  // Then so are its corners, and its union with another such box.
  SP_INLINE bool has_finite_area() const { return area() <= FLT_MAX / 2; }
};

SP_INLINE Box corners_of_centered(Box box) {
  const float half_width = box.x2 / 2;
  const float half_height = box.y2 / 2;
  return {box.x1 - half_width, box.y1 - half_height, box.x1 + half_width, box.y1 + half_height};
}

SP_INLINE Box decode_centered(Box offsets, Box anchor) {
  return {offsets.x1 * anchor.x2 + anchor.x1, offsets.y1 * anchor.y2 + anchor.y1,
          anchor.x2 * static_cast<float>(exponential(offsets.x2)),
          anchor.y2 * static_cast<float>(exponential(offsets.y2))};
}

// TensorRT's plugin orders the offsets too.
SP_INLINE Box decode_corners(Box offsets, Box anchor) {
  const Box a = offsets.ordered();
  const Box b = anchor.ordered();
  return {a.x1 + b.x1, a.y1 + b.y1, a.x2 + b.x2, a.y2 + b.y2};
}

// Whether decoding is sure to give a finite area, which spares the exponentials.
SP_INLINE bool is_moderate(Box offsets, Box anchor) {
  const auto size = [](Box box) {
    return (fabsf(box.x1) + fabsf(box.y1)) + (fabsf(box.x2) + fabsf(box.y2));
  };
  return size(offsets) <= 24 && size(anchor) <= 0x1p24F;  // sides stay under 2^59
}

}  // namespace sp::nms
