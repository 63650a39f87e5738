// Max-pool of planes with 2x2 or 3x3 windows and a stride of 2 along rows, as in most backbones.
//
// Such a call is bound by memory. Each vector of results is made in registers, in one pass, so that
// the stream of loads never pauses.
#pragma once

#include <cstdint>

#include "cpu/prefetcher.hpp"
#include "ops/max_pool/cpu_direct.hpp"

namespace sp::SP_TARGET {

template <class T>
class StrideTwoPooler {
 public:
  static bool is_applicable(const MaxPool& problem) {
    const Windows &rows = problem.rows, &columns = problem.columns;
    return problem.input.is_planar() && columns.stride == 2 && rows.size == columns.size &&
           (rows.size == 2 || rows.size == 3) && rows.dilation == 1 && columns.dilation == 1 &&
           problem.output.elements() >= kFewestRows * problem.output.width;
  }

  StrideTwoPooler(const MaxPool& problem, Arena& arena)
      : problem_(problem),
        span_(2 * round_up(problem.output.width, kStep) + 2),
        ceilings_(arena.take<Key>(span_)),
        writer_(problem.output.width * sizeof(T), exceeds_cache(problem), arena),
        direct_(problem, arena) {}

  // `rows` counts through the output's planes and each plane's rows.
  void pool(const T* input, T* output, Range rows) {
    for (int64_t at = 0; at < span_; ++at) {
      const int64_t column = at - problem_.columns.padding;
      const bool is_inside = column >= 0 && column < problem_.input.width;
      ceilings_[at] = is_inside ? std::numeric_limits<Key>::max() : std::numeric_limits<Key>::min();
    }
    // Vectors run into the neighbouring rows, which the first and last rows of the input lack.
    Range inner = rows;
    while (inner.size() > 0 && !stays_inside(inner.begin)) ++inner.begin;
    while (inner.size() > 0 && !stays_inside(inner.end - 1)) --inner.end;
    direct_.pool(input, output, {rows.begin, inner.begin});
    with_constant<3, 2>(problem_.rows.size,
                        [&](auto size) { pool_rows<size>(input, output, inner); });
    direct_.pool(input, output, {inner.end, rows.end});
  }

 private:
  using Keys = KeysFor<T>;
  using Key = LaneOf<Keys>;
  static constexpr int64_t kStep = kLanesOf<Keys>;
  static constexpr int64_t kFewestRows = 64;  // so that those at the ends do not matter
  static constexpr int64_t kPrefetchBytes = 4096;

  bool stays_inside(int64_t row) const {
    const Layout& in = problem_.input;
    const int64_t height = problem_.output.height;
    const Span inside = problem_.rows.inside(row % height, in.height);
    const int64_t plane = row / height * in.pixels() - problem_.columns.padding;
    return plane + inside.begin * in.width >= 0 &&
           plane + (inside.end - 1) * in.width + span_ <= in.elements();
  }

  template <int kSize>
  __attribute__((noinline)) void pool_rows(const T* input, T* output, Range rows) {
    const Layout in = problem_.input, out = problem_.output;
    const Windows windows = problem_.rows;
    const Key* const ceilings = ceilings_;
    int64_t plane = rows.begin / out.height * in.pixels() - problem_.columns.padding;
    auto window = static_cast<int32_t>(rows.begin % out.height);
    writer_.open(output + rows.begin * out.width);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      // A window that holds padding also holds the row beside it.
      const T* from[kSize];
      for (int index = 0; index < kSize; ++index) {
        const int64_t y = clamp<int64_t>(windows.start(window) + index, 0, in.height - 1);
        from[index] = input + (plane + y * in.width);
      }
      const auto down = [&](int64_t x) SP_INLINE_LAMBDA {
        Keys best = load<Keys>(from[0] + x);
        for (int index = 1; index < kSize; ++index)
          best = maximum(best, load<Keys>(from[index] + x));
        return minimum(best, load<Keys>(ceilings + x));
      };
      const auto in_even_lanes = [&](int64_t x) SP_INLINE_LAMBDA {
        prefetch_ahead(from[kSize - 2] + x, kPrefetchBytes);
        prefetch_ahead(from[kSize - 1] + x, kPrefetchBytes);
        const Keys columns = down(x);
        const Keys best = maximum(columns, next_lanes(columns));
        return kSize == 3 ? maximum(best, down(x + 2)) : best;
      };
      T* const to = writer_.piece<T>();
      for (int64_t at = 0; at < out.width; at += kStep) {
        const Keys low = in_even_lanes(2 * at);
        store(to + at, even_lanes(low, in_even_lanes(2 * at + kStep)));
      }
      writer_.append<T>(out.width);
      if (++window == out.height) {
        window = 0;
        plane += in.pixels();
      }
    }
    writer_.close();
  }

  const MaxPool& problem_;
  int64_t span_;   // of the elements that are read for a row, from its first window's start
  Key* ceilings_;  // for each of those: the highest key, or the lowest outside the row
  StreamingWriter writer_;
  DirectPooler<T> direct_;
};

}  // namespace sp::SP_TARGET
