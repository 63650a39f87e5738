// Max-pool for any window and format: one output pixel at a time, vectorised across its lanes.
#pragma once

#include <cstdint>

#include "ops/max_pool/cpu_window.hpp"

namespace sp::SP_TARGET {

template <class T>
class DirectPooler {
 public:
  DirectPooler(const MaxPool& problem, Arena& arena)
      : problem_(problem),
        writer_(problem.output.lanes * sizeof(T), exceeds_cache(problem), arena) {}

  // `rows` counts through the output's images, their blocks and each block's rows.
  void pool(const T* input, T* output, Range rows) {
    const Layout& in = problem_.input;
    const Layout& out = problem_.output;
    writer_.open(output + rows.begin * out.width * out.lanes);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const int64_t block = row / out.height;
      const Span inside = problem_.rows.inside(row % out.height, in.height);
      const T* const from = input + (block * in.height + inside.begin) * in.width * in.lanes;
      const int64_t channels = min(in.channels - block % in.blocks * in.lanes, in.lanes);
      with_constant_if_small<kLargestUnrolled>(positions_in(inside, problem_.rows), [&](auto size) {
        pool_row(from, input + in.elements(), size, channels);
      });
    }
    writer_.close();
  }

 private:
  using Keys = KeysFor<T>;
  static constexpr int kLargestUnrolled = 3;

  template <class Height>
  void pool_row(const T* row, const T* end, Height height, int64_t channels) {
    const Windows columns = problem_.columns;
    const int64_t lanes = problem_.input.lanes;
    const auto width = static_cast<int32_t>(problem_.input.width);
    const int64_t row_step = problem_.rows.dilation * lanes * width;
    const int64_t column_step = columns.dilation * lanes;
    const bool is_near_end = end - row - (height - 1) * row_step < lanes * width + kLookAhead<T>;
    for (int32_t window = 0; window < problem_.output.width; ++window) {
      const Span inside = columns.inside(window, width);
      const T* const from = row + inside.begin * lanes;
      T* const to = writer_.piece<T>();
      const auto pool_pixel = [&](auto size, auto column_at) SP_INLINE_LAMBDA {
        for (int64_t lane = 0; lane < lanes; lane += kLanesOf<Keys>) {
          Keys best = column_at(from + lane);
          for (int32_t column = 1; column < size; ++column) {
            best = maximum(best, column_at(from + lane + column * column_step));
          }
          store(to + lane, channels == lanes ? best : keep_first(channels - lane, best));
        }
      };
      if (is_near_end) {
        pool_pixel(positions_in(inside, columns),
                   [&](const T* top) { return maximum_before<Keys>(end, top, height, row_step); });
      } else {
        with_constant_if_small<kLargestUnrolled>(
            positions_in(inside, columns), [&](auto size) SP_INLINE_LAMBDA {
              pool_pixel(size, [&](const T* top) SP_INLINE_LAMBDA {
                return maximum_down<Keys>(top, height, row_step);
              });
            });
      }
      writer_.append<T>(lanes);
    }
  }

  const MaxPool& problem_;
  StreamingWriter writer_;
};

}  // namespace sp::SP_TARGET
