// Division by a number known at launch, as a multiplication: GPUs have no integer divider.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cuda/pack.cuh"

namespace sp::cuda {

// Granlund and Montgomery's method, exact for every dividend of Int that is not negative.
template <class Int>
class Divisor {
  using Unsigned = std::make_unsigned_t<Int>;

 public:
  explicit Divisor(int64_t divisor) : value_(static_cast<Int>(divisor)) {
    while ((uint64_t{1} << shift_) < static_cast<uint64_t>(divisor)) ++shift_;
    const __uint128_t excess = (uint64_t{1} << shift_) - static_cast<uint64_t>(divisor);
    multiplier_ = static_cast<Unsigned>((excess << (8 * sizeof(Int))) / divisor + 1);
  }

  SP_INLINE Int value() const { return value_; }

  // Takes the lowest digit, in this base, off `index`.
  SP_DEVICE Int take(Int& index) const {
    const auto dividend = static_cast<Unsigned>(index);
    Unsigned high;
    if constexpr (sizeof(Int) == 8) {
      high = __umul64hi(dividend, multiplier_);
    } else {
      high = __umulhi(dividend, multiplier_);
    }
    index = static_cast<Int>((high + dividend) >> shift_);
    return static_cast<Int>(dividend) - index * value_;
  }

 private:
  Int value_;
  Unsigned multiplier_;
  int shift_ = 0;
};

// Cheap enough to make in a kernel. Both the divisor and the dividends are below kLimit.
class SmallDivisor {
 public:
  static constexpr int32_t kLimit = 1 << 10;

  SP_INLINE explicit SmallDivisor(uint32_t divisor) : multiplier_(kLimit * kLimit / divisor + 1) {}

  SP_DEVICE int32_t quotient(uint32_t dividend) const {
    return static_cast<int32_t>(dividend * multiplier_ / (kLimit * kLimit));
  }

 private:
  uint32_t multiplier_;
};

}  // namespace sp::cuda
