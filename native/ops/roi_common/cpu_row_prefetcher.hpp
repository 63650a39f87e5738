// Asks for the rows of a planar group that will be packed next, while boxes are being reduced.
#pragma once

#include <cstdint>

#include "ops/roi_common/cpu_channel_blocks.hpp"

namespace sp::SP_TARGET {

class RowPrefetcher {
 public:
  RowPrefetcher() = default;  // asks for nothing

  template <class T>
  RowPrefetcher(const T* channel, const Layout& map, Span columns)
      : start_(reinterpret_cast<uintptr_t>(channel + columns.begin)),
        plane_bytes_(map.pixels() * sizeof(T)),
        row_bytes_(map.width * sizeof(T)),
        wanted_bytes_(columns.size() * sizeof(T)) {}

  bool has_asked_for(int32_t row) const { return row < rows_.begin; }

  void aim_at(Span rows) {
    if (rows_.begin < rows.begin) at_ = 0;
    rows_ = {max(rows_.begin, rows.begin), rows.end};
  }

  // A line of each plane. They are read once, and so should not push the tile out of the cache.
  SP_INLINE void advance() {
    if (rows_.empty()) return;
    const uintptr_t line = start_ + rows_.begin * row_bytes_ + at_;
    for (int plane = 0; plane < kBlockLanes; ++plane) {
      __builtin_prefetch(reinterpret_cast<const void*>(line + plane * plane_bytes_), 0, 0);
    }
    at_ += kCacheLine;
    if (at_ >= wanted_bytes_) {
      at_ = 0;
      ++rows_.begin;
    }
  }

 private:
  uintptr_t start_ = 0;
  uintptr_t plane_bytes_ = 0;
  uintptr_t row_bytes_ = 0;
  uintptr_t wanted_bytes_ = 0;  // of each row
  uintptr_t at_ = 0;            // in the first of `rows_`
  Span rows_ = {0, 0};
};

}  // namespace sp::SP_TARGET
