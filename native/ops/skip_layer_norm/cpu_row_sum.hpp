// Sums along a row, in an order that does not depend on the width of a vector.
#pragma once

#include <cstdint>

#include "cpu/prefetcher.hpp"
#include "cpu/specialize.hpp"
#include "cpu/vector.hpp"

namespace sp::SP_TARGET {

// Element i of a row is added to partial sum i mod kSums.
constexpr int kSums = 64;
constexpr int kSumVectors = kSums / kLanes;
constexpr int kBlockVectors = 4;
constexpr int64_t kPrefetchBytes = 2048;

// Neighbouring vectors of a row. A kernel tests its options once for each block.
template <int kCount>
struct Block {
  static constexpr int kVectors = kCount;

  int64_t start;
  int64_t remaining;  // elements of the row from `start` on
  Floats* sums;       // the partial sums, one for each vector

  // Calls visit(index, position) for each vector.
  template <class Visit>
  SP_INLINE void for_each(Visit visit) const {
#pragma GCC unroll 4
    for (int index = 0; index < kCount; ++index) visit(index, start + index * int64_t{kLanes});
  }

  // Asks for the block that lies some way after the one at `data`.
  template <class T>
  SP_INLINE static void prefetch(const T* data) {
#pragma GCC unroll 4
    for (size_t at = 0; at < sizeof(T) * kLanes * kCount; at += kCacheLine) {
      prefetch_ahead(data, kPrefetchBytes + at);
    }
  }

  // Only a block of one vector may end beyond the row.
  SP_INLINE Floats inside_row(Floats values) const {
    return kCount == 1 ? keep_first(remaining, values) : values;
  }
};

SP_INLINE float total(Floats (&sums)[kSumVectors]) {
#pragma GCC unroll 16
  for (int half = kSumVectors / 2; half > 0; half /= 2) {
#pragma GCC unroll 16
    for (int index = 0; index < half; ++index) sums[index] += sums[index + half];
  }
  return sum_of_lanes(sums[0]);
}

// Calls step(block) for each block of a row, and totals the sums.
template <class Step>
SP_INLINE float sum_row(int64_t length, Step step) {
  Floats sums[kSumVectors];
#pragma GCC unroll 16
  for (Floats& sum : sums) sum = Floats{};
  int64_t at = 0;
  while (at + kSums <= length) {
#pragma GCC unroll 4
    for (int index = 0; index < kSumVectors; index += kBlockVectors) {
      step(Block<kBlockVectors>{at, length - at, sums + index});
      at += int64_t{kBlockVectors} * kLanes;
    }
  }
  if (at == length) return total(sums);
  Floats last[kSumVectors];  // a variable index would keep `sums` out of the registers
#pragma GCC unroll 16
  for (int index = 0; index < kSumVectors; ++index) last[index] = sums[index];
#pragma GCC unroll 1
  for (Floats* sum = last; at < length; at += kLanes) step(Block<1>{at, length - at, sum++});
  return total(last);
}

}  // namespace sp::SP_TARGET
