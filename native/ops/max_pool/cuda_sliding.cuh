// Square, undilated windows that slide down a map, so that each input row is reduced only once.
#pragma once

#include <cstdint>

#include "cuda/pack.cuh"
#include "ops/max_pool/problem.hpp"

namespace sp::cuda {

// Positions are clamped to the map. That repeats an element of the same window, which leaves its
// maximum as it is, so borders need no code of their own.
template <int kSizeValue, int kStrideValue>
struct SlidingWindow {
  static constexpr int kSize = kSizeValue;
  static constexpr int kStride = kStrideValue;

  static bool fits(const MaxPool& problem) { return fits(problem.rows) && fits(problem.columns); }

  // Calls write(row, maximum) for each output row, given reduce_row(input row).
  template <int kUnroll, class ReduceRow, class Write>
  SP_DEVICE static void slide(const MaxPool& problem, Span rows, ReduceRow reduce_row,
                              Write write) {
    const auto last = static_cast<int32_t>(problem.input.height) - 1;
    int32_t next = rows.begin * kStride - problem.rows.padding;
    decltype(reduce_row(0)) recent[kSize];
#pragma unroll
    for (int i = kStride; i < kSize; ++i) recent[i] = reduce_row(clamp(next++, 0, last));
#pragma unroll kUnroll
    for (int32_t row = rows.begin; row < rows.end; ++row) {
#pragma unroll
      for (int i = 0; i < kSize; ++i) {
        recent[i] = i + kStride < kSize ? recent[i + kStride] : reduce_row(clamp(next++, 0, last));
      }
      auto result = recent[0];
#pragma unroll
      for (int i = 1; i < kSize; ++i) result = maximum(result, recent[i]);
      write(row, result);
    }
  }

 private:
  static bool fits(const Windows& windows) {
    return windows.size == kSize && windows.stride == kStride && windows.dilation == 1;
  }
};

}  // namespace sp::cuda
