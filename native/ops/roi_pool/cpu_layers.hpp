// Four layers of a map's cells: the maximum over 1x1, 1x3, 3x1 and 3x3 pixels from each position.
//
// Overlap does a maximum no harm, so two stretches of 1 or of 3 cover any length up to 6. A bin of
// up to 6x6 pixels is therefore four lookups, and a larger one takes a lookup for each 3x3.
#pragma once

#include <cstdint>

#include "core/layout.hpp"
#include "cpu/tasks.hpp"
#include "ops/roi_pool/cpu_planes.hpp"

namespace sp::SP_TARGET {

// The stretches that cover a bin along one axis, as byte offsets into the layers.
struct Cover {
  int32_t first;
  int32_t last;  // before `first` if the bin is empty
  int32_t step;
  bool is_pair;  // `first` and `last` are all of them
};

template <class T>
class Layers {
 public:
  using Cell = DenseCell<T>;
  static constexpr int64_t kMostPixels = 1 << 15;

  // An odd size keeps a pixel's four cells out of each other's cache sets.
  Layers(int64_t pixels, int64_t width, Arena& arena)
      : width_(width), size_(pixels | 1), cells_(arena.take<Cell>(4 * size_)) {}

  Cover cover_rows(Span rows) const { return cover(rows, width_, kTall * size_); }
  Cover cover_columns(Span columns) const { return cover(columns, 1, kWide * size_); }

  // Starts on other channels, from this row down.
  void reset(int32_t row) { filled_ = {row * width_, row * width_}; }

  // Rows are filled only as boxes come to need them, and so are still in the cache when read.
  SP_INLINE void fill_to(int32_t row, const Planes<T>& planes, const T* channels) {
    if (row * width_ > filled_.end) extend(row * width_, planes, channels);
  }

  SP_INLINE Cell maximum_of_pairs(Cover rows, Cover columns) const {
    const auto across = [&](int64_t y) SP_INLINE_LAMBDA {
      return at(y + columns.first).maximum_with(at(y + columns.last));
    };
    return across(rows.first).maximum_with(across(rows.last));
  }

  // Zeros if the bin is empty.
  SP_INLINE Cell maximum_of(Cover rows, Cover columns) const {
    if (rows.last < rows.first || columns.last < columns.first) return {};
    const auto across = [&](int64_t y) SP_INLINE_LAMBDA {
      Cell best = at(y + columns.last);
      for (int64_t x = columns.first; x < columns.last; x += columns.step) {
        best = best.maximum_with(at(y + x));
      }
      return best;
    };
    Cell best = across(rows.last);
    for (int64_t y = rows.first; y < rows.last; y += rows.step) best = best.maximum_with(across(y));
    return best;
  }

 private:
  static constexpr int32_t kStretch = 3;
  static constexpr int64_t kWide = 1, kTall = 2;  // layers; their sum is the 3x3 one

  static Cover cover(Span pixels, int64_t step, int64_t long_layer) {
    const auto bytes = [](int64_t cells) { return static_cast<int32_t>(cells * kCacheLine); };
    const bool is_long = pixels.size() >= kStretch;
    const int32_t stretch = is_long ? kStretch : 1;
    const int64_t layer = is_long ? long_layer : 0;
    return {bytes(layer + pixels.begin * step), bytes(layer + (pixels.end - stretch) * step),
            bytes(stretch * step), !pixels.empty() && pixels.size() <= 2 * kStretch};
  }

  SP_INLINE const Cell& at(int64_t offset) const {
    return *reinterpret_cast<const Cell*>(reinterpret_cast<const char*>(cells_) + offset);
  }

  // The map is taken as one long row. Stretches that wrap round its edge are never looked up.
  __attribute__((noinline)) void extend(int64_t wanted, const Planes<T>& planes,
                                        const T* channels) {
    const int64_t begin = filled_.begin, old_end = filled_.end;
    const int64_t end = filled_.end = planes.read(channels, {old_end, wanted}, cells_);
    const auto stretch = [&](const Cell* from, int64_t step, int64_t reach, Cell* to) {
      for (int64_t at = greater(begin, old_end - reach); at < end - reach; ++at) {
        to[at] = from[at].maximum_with(from[at + step]).maximum_with(from[at + 2 * step]);
      }
    };
    Cell* const tall = cells_ + kTall * size_;
    stretch(cells_, 1, 2, cells_ + kWide * size_);
    stretch(cells_, width_, 2 * width_, tall);
    stretch(tall, 1, 2 * width_ + 2, tall + kWide * size_);
  }

  int64_t width_;
  int64_t size_;  // of a layer, in cells
  Cell* cells_;
  Range filled_ = {};  // pixels
};

}  // namespace sp::SP_TARGET
