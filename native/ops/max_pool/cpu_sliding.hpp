// Max-pool vectorised along rows, in two passes: down each window's rows into a line of keys, then
// along that line. Margins of the lowest key stand for the padding.
#pragma once

#include <cstdint>

#include "ops/max_pool/cpu_window.hpp"

namespace sp::SP_TARGET {

inline bool can_slide(const MaxPool& problem) {
  const Layout& input = problem.input;
  const Windows& columns = problem.columns;
  return (columns.stride == 1 || (columns.stride == 2 && input.is_planar())) &&
         input.padded_channels() == input.channels && has_short_margins(problem);
}

// The rows of windows that the padding does not clip.
inline Span whole_windows(const MaxPool& problem) {
  const Windows& rows = problem.rows;
  const int64_t last_start = problem.input.height + rows.padding - rows.reach();
  return {ceil_div(rows.padding, rows.stride),
          last_start < 0 ? 0 : static_cast<int32_t>(last_start / rows.stride + 1)};
}

template <class T>
class SlidingPooler {
 public:
  SlidingPooler(const MaxPool& problem, Arena& arena)
      : problem_(problem),
        length_(problem.input.width * problem.input.lanes),
        output_length_(problem.output.width * problem.output.lanes),
        margin_(round_up((problem.columns.reach() - 1) * problem.input.lanes, kStep)),
        pitch_(round_up(length_ + (problem.columns.reach() - 1) * problem.input.lanes, kStep)),
        band_(max<int64_t>(kBandBytes / sizeof(T) / pitch_, 1)),
        turn_(ceil_div<int64_t>(kTurnBytes / sizeof(T), length_)),
        block_elements_(problem.input.block_elements()),
        whole_(whole_windows(problem)),
        streams_{stream(arena), stream(arena)} {}

  // `rows` counts through the output's images, their blocks and each block's rows.
  void pool(const T* input, T* output, Range rows) {
    const int count = exceeds_cache(problem_) ? kStreams : 1;
    for (int index = 0; index < count; ++index) {
      const Range part = split_range(rows.size(), index, count);
      open(streams_[index], input, output, {rows.begin + part.begin, rows.begin + part.end});
    }
    const T* const end = input + problem_.input.elements();
    while (streams_[count - 1].rows_left > 0) {  // no share is larger than the last
      reduce_down(count, end);
      with_constant_if_small<kLargestUnrolled>(problem_.columns.size, [&](auto width) {
        with_constant<2>(problem_.columns.stride,
                         [&](auto stride) { reduce_along(count, width, stride); });
      });
    }
    for (int index = 0; index < count; ++index) streams_[index].writer.close();
  }

 private:
  using Keys = KeysFor<T>;
  using Key = LaneOf<Keys>;
  static constexpr int64_t kStep = kLanesOf<Keys>;
  static constexpr int64_t kBandBytes = 2048;  // of lines, between the two passes
  static constexpr int kLargestUnrolled = 5;

  // One core reads memory faster from two places, in short turns, than from one.
  static constexpr int kStreams = 2;
  static constexpr int64_t kTurnBytes = 768;

  struct Stream {
    StreamingWriter writer;
    Key* lines;  // a margin, then a band of lines
    const T* block = nullptr;
    int32_t window = 0;
    int64_t rows_left = 0;
  };

  // A line's last windows, and the lanes beside them, read up to two vectors past its margin.
  int64_t keys_per_stream() const { return margin_ + band_ * pitch_ + 2 * kStep; }

  Stream stream(Arena& arena) const {
    return {StreamingWriter(band_ * output_length_ * sizeof(T), exceeds_cache(problem_), arena),
            arena.take<Key>(keys_per_stream())};
  }

  void open(Stream& stream, const T* input, T* output, Range rows) const {
    for (int64_t at = 0; at < keys_per_stream(); at += kStep)
      store(stream.lines + at, lowest_keys<Keys>());
    stream.writer.open(output + rows.begin * output_length_);
    stream.block = input + rows.begin / problem_.output.height * problem_.input.block_elements();
    stream.window = static_cast<int32_t>(rows.begin % problem_.output.height);
    stream.rows_left = rows.size();
  }

  __attribute__((noinline)) void reduce_down(int count, const T* end) {
    const int64_t turn = count == 1 ? band_ : turn_;
    for (int64_t first = 0; first < band_; first += turn) {
      for (Stream* stream = streams_; stream != streams_ + count; ++stream) {
        const int64_t last = min(min(first + turn, band_), stream->rows_left);
        for (int64_t line = first; line < last;) {
          line += reduce_alike_rows(*stream, line, last - line, end);
        }
      }
    }
  }

  // Makes lines for up to `limit` windows that are clipped alike, and returns their number.
  SP_INLINE int64_t reduce_alike_rows(Stream& stream, int64_t first_line, int64_t limit,
                                      const T* end) {
    const Windows& rows = problem_.rows;
    const int32_t window = stream.window;
    const bool is_whole = window >= whole_.begin && window < whole_.end;
    const int64_t count = is_whole ? min<int64_t>(limit, whole_.end - window) : 1;
    const Span inside = rows.inside(window, static_cast<int32_t>(problem_.input.height));
    const int32_t size = is_whole ? rows.size : positions_in(inside, rows);
    const int64_t length = length_, pitch = pitch_;
    const int64_t step = rows.dilation * length, stride = rows.stride * length;

    const auto make_lines = [&](auto reduce) SP_INLINE_LAMBDA {
      Key* line = stream.lines + margin_ + first_line * pitch;
      const T* const from = stream.block + inside.begin * length;
      for (int64_t row = 0; row < count; ++row, line += pitch) {
        for (int64_t at = 0; at < length; at += kStep) {
          store(line + at, reduce(from + row * stride + at));
        }
        store(line + length, lowest_keys<Keys>());  // the last vector ran into the margin
      }
    };
    if (end - stream.block < (inside.end + (count - 1) * rows.stride) * length + kLookAhead<T>) {
      make_lines([&](const T* top) { return maximum_before<Keys>(end, top, size, step); });
    } else {
      with_constant_if_small<kLargestUnrolled>(size, [&](auto height) SP_INLINE_LAMBDA {
        if (stream.writer.bypasses_cache()) {
          make_lines([&](const T* top) { return maximum_down<Keys>(top, height, step); });
        } else {
          make_lines([&](const T* top) { return maximum_along<Keys>(top, height, step); });
        }
      });
    }
    stream.window += static_cast<int32_t>(count);
    if (stream.window == problem_.output.height) {
      stream.window = 0;
      stream.block += block_elements_;
    }
    return count;
  }

  template <class Width, class Stride>
  __attribute__((noinline)) void reduce_along(int count, Width width, Stride stride) {
    const int64_t length = output_length_, pitch = pitch_;
    const int64_t step = problem_.columns.dilation * problem_.input.lanes;
    for (Stream* stream = streams_; stream != streams_ + count; ++stream) {
      const int64_t rows = min(band_, stream->rows_left);
      const Key* line = stream->lines + margin_ - problem_.columns.padding * problem_.input.lanes;
      T* to = stream->writer.template piece<T>();
      for (int64_t row = 0; row < rows; ++row, line += pitch, to += length) {
        for (int64_t at = 0; at < length; at += kStep) {
          Keys best = maximum_along<Keys>(line + at * stride, width, step);
          if (stride == 2) {
            best = even_lanes(best, maximum_along<Keys>(line + at * stride + kStep, width, step));
          }
          store(to + at, best);
        }
      }
      stream->writer.template append<T>(rows * length);
      stream->rows_left -= rows;
    }
  }

  const MaxPool& problem_;
  int64_t length_;  // of an input row, in elements
  int64_t output_length_;
  int64_t margin_;  // before the first line; the others share theirs with the line before
  int64_t pitch_;
  int64_t band_;  // in lines
  int64_t turn_;  // in lines
  int64_t block_elements_;
  Span whole_;
  Stream streams_[kStreams];
};

}  // namespace sp::SP_TARGET
