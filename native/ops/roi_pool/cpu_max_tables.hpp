// Four tables of channel blocks: the maximum over 1x1, 1x3, 3x1 and 3x3 pixels from each position.
//
// Overlap does a maximum no harm, so two segments of 1 or of 3 cover any length up to 6. A bin of
// up to 6x6 pixels is therefore four lookups, and a larger one takes a lookup for each 3x3.
#pragma once

#include <cstdint>

#include "core/layout.hpp"
#include "cpu/tasks.hpp"
#include "ops/roi_pool/cpu_dense_blocks.hpp"

namespace sp::SP_TARGET {

// The segments that cover a bin along one axis, as byte offsets into the tables.
struct Lookups {
  int32_t first;
  int32_t last;  // before `first` if the bin is empty
  int32_t step;
  bool is_pair;  // `first` and `last` are all of them
};

template <class T>
class MaxTables {
 public:
  using ChannelBlock = DenseChannelBlock<T>;
  static constexpr int64_t kMaxPixels = 1 << 15;

  // An odd size keeps a pixel's four blocks out of each other's cache sets.
  MaxTables(int64_t pixels, int64_t width, Arena& arena)
      : width_(width), size_(pixels | 1), blocks_(arena.take<ChannelBlock>(4 * size_)) {}

  Lookups row_lookups(Span rows) const { return lookups_for(rows, width_, kTall * size_); }
  Lookups column_lookups(Span columns) const { return lookups_for(columns, 1, kWide * size_); }

  // Starts on other channels, from this row down.
  void reset(int32_t row) { filled_ = {row * width_, row * width_}; }

  // Rows are filled only as boxes come to need them, and so are still in the cache when read.
  SP_INLINE void fill_to(int32_t row, const Planes<T>& planes, const T* channels) {
    if (row * width_ > filled_.end) extend(row * width_, planes, channels);
  }

  SP_INLINE ChannelBlock maximum_of_pairs(Lookups rows, Lookups columns) const {
    const auto across = [&](int64_t y) SP_INLINE_LAMBDA {
      return at(y + columns.first).maximum_with(at(y + columns.last));
    };
    return across(rows.first).maximum_with(across(rows.last));
  }

  // Zeros if the bin is empty.
  SP_INLINE ChannelBlock maximum_of(Lookups rows, Lookups columns) const {
    if (rows.last < rows.first || columns.last < columns.first) return {};
    const auto across = [&](int64_t y) SP_INLINE_LAMBDA {
      ChannelBlock best = at(y + columns.last);
      for (int64_t x = columns.first; x < columns.last; x += columns.step) {
        best = best.maximum_with(at(y + x));
      }
      return best;
    };
    ChannelBlock best = across(rows.last);
    for (int64_t y = rows.first; y < rows.last; y += rows.step) best = best.maximum_with(across(y));
    return best;
  }

 private:
  static constexpr int32_t kSegment = 3;
  static constexpr int64_t kWide = 1, kTall = 2;  // tables; their sum is the 3x3 one

  static Lookups lookups_for(Span pixels, int64_t step, int64_t long_table) {
    const auto bytes = [](int64_t blocks) { return static_cast<int32_t>(blocks * kCacheLine); };
    const bool is_long = pixels.size() >= kSegment;
    const int32_t segment = is_long ? kSegment : 1;
    const int64_t table = is_long ? long_table : 0;
    return {bytes(table + pixels.begin * step), bytes(table + (pixels.end - segment) * step),
            bytes(segment * step), !pixels.empty() && pixels.size() <= 2 * kSegment};
  }

  SP_INLINE const ChannelBlock& at(int64_t offset) const {
    return *reinterpret_cast<const ChannelBlock*>(reinterpret_cast<const char*>(blocks_) + offset);
  }

  // The map is taken as one long row. Segments that wrap round its edge are never looked up.
  __attribute__((noinline)) void extend(int64_t wanted, const Planes<T>& planes,
                                        const T* channels) {
    const int64_t begin = filled_.begin, old_end = filled_.end;
    const int64_t end = filled_.end = planes.read(channels, {old_end, wanted}, blocks_);
    const auto segment = [&](const ChannelBlock* from, int64_t step, int64_t reach,
                             ChannelBlock* to) {
      for (int64_t at = max(begin, old_end - reach); at < end - reach; ++at) {
        to[at] = from[at].maximum_with(from[at + step]).maximum_with(from[at + 2 * step]);
      }
    };
    ChannelBlock* const tall = blocks_ + kTall * size_;
    segment(blocks_, 1, 2, blocks_ + kWide * size_);
    segment(blocks_, width_, 2 * width_, tall);
    segment(tall, 1, 2 * width_ + 2, tall + kWide * size_);
  }

  int64_t width_;
  int64_t size_;  // of a table, in blocks
  ChannelBlock* blocks_;
  Range filled_ = {};  // pixels
};

}  // namespace sp::SP_TARGET
