// Sums along a row, in an order that does not depend on the width of a vector.
#pragma once

#include <cstdint>

#include "cpu/specialize.hpp"
#include "cpu/vector.hpp"

namespace sp::SP_TARGET {

// Element i of a row is added to partial sum i mod kSums.
constexpr int kSums = 64;
constexpr int kSumVectors = kSums / kLanes;

SP_INLINE float total(Floats (&sums)[kSumVectors]) {
#pragma GCC unroll 16
  for (int half = kSumVectors / 2; half > 0; half /= 2) {
#pragma GCC unroll 16
    for (int index = 0; index < half; ++index) sums[index] += sums[index + half];
  }
  return sum_of_lanes(sums[0]);
}

// Calls step(position, remaining, sum) for each vector of a row, and totals the sums. `remaining`
// is the number of lanes inside the row, and a constant in all but the last vector.
template <class Step>
SP_INLINE float sum_row(int64_t length, Step step) {
  Floats sums[kSumVectors];
#pragma GCC unroll 16
  for (Floats& sum : sums) sum = Floats{};
  int64_t start = 0;
  for (; start + kSums <= length; start += kSums) {
#pragma GCC unroll 16
    for (int index = 0; index < kSumVectors; ++index) {
      step(start + index * int64_t{kLanes}, Constant<kLanes>{}, sums[index]);
    }
  }
#pragma GCC unroll 16
  for (int index = 0; index < kSumVectors; ++index) {
    const int64_t position = start + index * int64_t{kLanes};
    if (position < length) step(position, length - position, sums[index]);
  }
  return total(sums);
}

}  // namespace sp::SP_TARGET
