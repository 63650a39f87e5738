// The exponential and the sigmoid from float64 sums and products alone. Unlike a maths library's,
// they give the same bits on every processor.
#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"
#include "core/element_types.hpp"

namespace sp::nms {

// Within two float64 steps, as far as float32 reaches. NaN stays NaN.
SP_INLINE double exponential(float value) {
  constexpr double kDropsFraction = 0x1.8p52;
  constexpr double kLog2OfE = 0x1.71547652b82fep0;
  constexpr double kLn2High = 0x1.62e42fee00000p-1;  // short enough for an exact product
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  const double x = clamp(value, -200.0F, 200.0F);
  const double shifted = x * kLog2OfE + kDropsFraction;
  const double doublings = shifted - kDropsFraction;
  const double r = (x - doublings * kLn2High) - doublings * kLn2Low;
  // Taylor's series, in groups that do not wait for each other.
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double from_2 = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const double from_6 = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const double from_10 =
      (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
  const double series = 1 + (r + r2 * (from_2 + r4 * (from_6 + r4 * from_10)));
  return series * bit_cast<double>((bit_cast<uint64_t>(shifted) + 1023) << 52);
}

SP_INLINE float sigmoid(float value) { return static_cast<float>(1 / (1 + exponential(-value))); }

}  // namespace sp::nms
