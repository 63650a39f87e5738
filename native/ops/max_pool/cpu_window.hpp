// What max-pool's CPU kernels share.
#pragma once

#include <cstdint>

#include "cpu/specialize.hpp"
#include "cpu/streaming_writer.hpp"
#include "cpu/vector.hpp"
#include "ops/max_pool/problem.hpp"

namespace sp::SP_TARGET {

// How far along the input, in elements, to ask for what later windows will read.
template <class T>
constexpr int64_t kLookAhead = 1024 / sizeof(T);

// As maximum_along, down rows of the input. The buffer goes on for kLookAhead elements.
template <class Keys, class T, class Count>
SP_INLINE Keys maximum_down(const T* top, Count rows, int64_t step) {
  // Earlier windows have usually read all but the last two rows.
  for (int32_t row = max<int32_t>(rows - 2, 0); row < rows; ++row) {
    __builtin_prefetch(top + row * step + kLookAhead<T>);
  }
  return maximum_along<Keys>(top, rows, step);
}

// As maximum_along, where a whole vector might pass the `end` of the buffer.
template <class Keys, class T>
SP_INLINE Keys maximum_before(const T* end, const T* from, int32_t count, int64_t step) {
  const T* const last = from + (count - 1) * step;
  if (end - last >= kLanesOf<Keys>) return maximum_along<Keys>(from, count, step);
  Keys best = load_first<Keys>(last, end - last);
  for (; from != last; from += step) best = maximum(best, load_within<Keys>(from, end - from));
  return best;
}

// The number of a window's positions in what Windows::inside gives.
SP_INLINE int32_t positions_in(Span inside, const Windows& windows) {
  return windows.dilation == 1 ? inside.size() : ceil_div(inside.size(), windows.dilation);
}

// Whether the padding can be written out as margins of a line without dwarfing the row.
inline bool has_short_margins(const MaxPool& problem) {
  return problem.columns.reach() / 4 <= problem.input.width;
}

inline bool exceeds_cache(const MaxPool& problem) {
  return exceeds_cache(problem.type, problem.input.elements() + problem.output.elements());
}

}  // namespace sp::SP_TARGET
