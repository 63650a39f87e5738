// Max-pool with stride 1 on small planes, where windows overlap most and rows are short.
//
// It makes the same lines of keys as the sliding kernel, but both passes run down columns of
// vectors. So each input is read once, and the loops are as long as the plane is high.
#pragma once

#include <cstdint>

#include "cpu/prefetcher.hpp"
#include "ops/max_pool/cpu_window.hpp"

namespace sp::SP_TARGET {

// The maximum of the last kHeight vectors that it was given, in registers.
template <class Keys, int kHeight>
class RollingMaximum {
 public:
  SP_INLINE Keys push(Keys keys) {
#pragma GCC unroll 16
    for (int age = kHeight - 1; age > 0; --age) since_[age] = maximum(since_[age - 1], keys);
    since_[0] = keys;
    return since_[kHeight - 1];
  }

 private:
  Keys since_[kHeight] = {};
};

template <class T>
class RollingPooler {
 public:
  static bool is_applicable(const MaxPool& problem) {
    const Windows& rows = problem.rows;
    return problem.input.is_planar() && rows.stride == 1 && problem.columns.stride == 1 &&
           rows.dilation == 1 && rows.size <= kTallest && has_short_margins(problem) &&
           problem.output.height * pitch_for(problem) <= kMaxKeys;
  }

  RollingPooler(const MaxPool& problem, Arena& arena)
      : problem_(problem),
        pitch_(pitch_for(problem)),
        margin_(round_up<int64_t>(problem.columns.padding, kStep)),
        key_count_(margin_ + problem.output.height * pitch_ + kStep),
        keys_(arena.take<Key>(key_count_)) {}

  // `rows` counts through the output's planes and each plane's rows.
  void pool(const T* input, T* output, Range rows) {
    const Layout& in = problem_.input;
    const Layout& out = problem_.output;
    for (int64_t at = 0; at < key_count_; at += kStep) store(keys_ + at, lowest_keys<Keys>());
    int64_t plane = rows.begin / out.height * in.pixels();
    for (int64_t row = rows.begin, first = row % out.height; row < rows.end; first = 0) {
      const Range windows = {first, min(out.height, first + rows.end - row)};
      with_constant<kTallest>(problem_.rows.size, [&](auto height) {
        reduce_down<height>(input + plane, in.elements() - plane, windows);
      });
      with_constant_if_small<kWidestUnrolled>(problem_.columns.size, [&](auto width) {
        reduce_along(output + row * out.width, (rows.end - row) * out.width, windows.size(), width);
      });
      row += windows.size();
      plane += in.pixels();
    }
  }

 private:
  using Keys = KeysFor<T>;
  using Key = LaneOf<Keys>;
  static constexpr int64_t kStep = kLanesOf<Keys>;
  static constexpr int kTallest = 13;  // as many as AVX2 has registers for
  static constexpr int kWidestUnrolled = 5;
  static constexpr int64_t kPrefetchBytes = 4096;  // the processor cannot follow these columns
  static constexpr int64_t kMaxKeys = (32 << 10) / sizeof(T);  // lines stay in the nearest cache

  // A line and the margin that it shares with the next.
  static int64_t pitch_for(const MaxPool& problem) {
    return round_up(problem.input.width + problem.columns.reach() - 1, kStep);
  }

  // The input has `remaining` elements from the start of the plane.
  template <int kHeight>
  __attribute__((noinline)) void reduce_down(const T* plane, int64_t remaining, Range windows) {
    const int64_t width = problem_.input.width, height = problem_.input.height, pitch = pitch_;
    const int64_t top = windows.begin - problem_.rows.padding;
    const int64_t inside = clamp<int64_t>(height - (top + kHeight - 1), 0, windows.size());
    Key* const lines = keys_ + margin_;

    const auto make_lines = [&](auto read) SP_INLINE_LAMBDA {
      for (int64_t x = 0; x < width; x += kStep) {
        // Lanes past the end of the row become margin.
        const Keys ceiling = lowest_keys<Keys>() ^ keep_first(width - x, ~Keys{});
        RollingMaximum<Keys, kHeight> window;
#pragma GCC unroll 16
        for (int row = 0; row < kHeight - 1; ++row) {
          // A window that holds padding also holds the row beside it.
          window.push(read(clamp<int64_t>(top + row, 0, height - 1) * width + x));
        }
        Key* line = lines + x;
        int64_t at = (top + kHeight - 1) * width + x;
#pragma GCC unroll 2
        for (int64_t row = 0; row < inside; ++row, line += pitch, at += width) {
          store(line, minimum(window.push(read(at)), ceiling));
        }
        for (int64_t row = inside; row < windows.size(); ++row, line += pitch) {
          store(line, minimum(window.push(lowest_keys<Keys>()), ceiling));
        }
      }
    };
    if (remaining < height * width + kStep) {
      make_lines([&](int64_t at) { return load_within<Keys>(plane + at, remaining - at); });
    } else {
      make_lines([&](int64_t at) SP_INLINE_LAMBDA {
        prefetch_ahead(plane + at, kPrefetchBytes);
        return load<Keys>(plane + at);
      });
    }
  }

  // A row's last vector overruns into later rows, so that column is written first. The task owns
  // `remaining` elements of the output.
  template <class Width>
  __attribute__((noinline)) void reduce_along(T* output, int64_t remaining, int64_t rows,
                                              Width size) {
    const int64_t width = problem_.output.width, pitch = pitch_, step = problem_.columns.dilation;
    const Key* const lines = keys_ + margin_ - problem_.columns.padding;

    const auto make_rows = [&](auto write) SP_INLINE_LAMBDA {
      for (int64_t x = (width - 1) / kStep * kStep; x >= 0; x -= kStep) {
        const Key* line = lines + x;
#pragma GCC unroll 2
        for (int64_t row = 0, at = x; row < rows; ++row, line += pitch, at += width) {
          write(at, maximum_along<Keys>(line, size, step));
        }
      }
    };
    if (remaining < rows * width + kStep) {
      make_rows([&](int64_t at, Keys keys) { store_within(output + at, remaining - at, keys); });
    } else {
      make_rows([&](int64_t at, Keys keys) SP_INLINE_LAMBDA {
        prefetch_ahead(output + at, kPrefetchBytes);
        store(output + at, keys);
      });
    }
  }

  const MaxPool& problem_;
  int64_t pitch_;
  int64_t margin_;  // before the first line
  int64_t key_count_;
  Key* keys_;
};

}  // namespace sp::SP_TARGET
