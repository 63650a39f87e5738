// The three terms of one value of a row, for the float64 path.
#pragma once

#include <cmath>

#include "core/arithmetic.hpp"

namespace sp {

// Each is exact: a float32, or an int8 times a float32 scale.
struct Addends {
  double input;
  double skip;
  double bias;

  SP_INLINE double sum() const { return input + skip + bias; }
};

// Leaves the rounded sum in `next`, and what that rounding lost in `sum` (Knuth's TwoSum).
SP_INLINE void carry(double& sum, double& next) {
  const double total = sum + next;
  const double from_next = total - sum;
  sum = (sum - (total - from_next)) + (next - from_next);
  next = total;
}

// a.sum() - b.sum() to float64's precision, however the terms cancel (Ogita, Rump and Oishi's
// SumK). Each pass gains 49 bits, and the terms span at most 280.
SP_INLINE double exact_difference(const Addends& a, const Addends& b) {
  constexpr int kLast = 5;
  double terms[] = {a.input, -b.input, a.skip, -b.skip, a.bias, -b.bias};
  double lost = 0;
  for (int pass = 0; pass < 7; ++pass) {
    double size = 0;
    lost = 0;
    for (int index = 0; index < kLast; ++index) {
      carry(terms[index], terms[index + 1]);
      lost += terms[index];
      size += fabs(terms[index]);
    }
    if (size <= 0x1p-10 * fabs(terms[kLast])) break;
  }
  return terms[kLast] + lost;
}

}  // namespace sp
