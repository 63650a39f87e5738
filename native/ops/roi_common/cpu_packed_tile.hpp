// A copy, as channel blocks, of the part of the map that a run of boxes reads. The boxes move down
// the map, so new rows take the place of old ones, and the copy stays in the cache.
#pragma once

#include <cstdint>

#include "cpu/tasks.hpp"
#include "ops/roi_common/cpu_row_prefetcher.hpp"
#include "ops/roi_common/cpu_stencils.hpp"
#include "ops/roi_common/cpu_views.hpp"

namespace sp::SP_TARGET {

// Boxes of one image whose stencils are at hand, and the rectangle that holds their pixels.
struct BoxRun {
  int32_t image;
  List<Stencil> stencils;
  Span rows = kEmptySpan;
  Span columns = kEmptySpan;
  int64_t reads = 0;      // of a pixel, about
  int32_t ring_rows = 0;  // the most from a box's top to the lowest row that was needed so far

  BoxRun(int32_t image_of_all, List<Stencil> all, int64_t bin_rows)
      : image(image_of_all), stencils(all) {
    for (const Stencil& stencil : stencils) {
      rows = enclosing_span(rows, stencil.rows.footprint);
      columns = enclosing_span(columns, stencil.columns.footprint);
      if (!stencil.rows.footprint.empty()) {
        ring_rows = max(ring_rows, rows.end - stencil.rows.footprint.begin);
      }
      reads += int64_t{stencil.rows.starts[bin_rows]} * stencil.column_pixels.count;
    }
  }

  int64_t pixels() const {
    return rows.empty() || columns.empty() ? 0 : int64_t{rows.size()} * columns.size();
  }
};

template <class Vector>
class PackedTile {
 public:
  using Lane = LaneOf<Vector>;

  PackedTile(const Layout& map, Arena& arena)
      : map_(map),
        capacity_(map.lanes % kBlockLanes == 0 ? 0 : min(map.pixels(), kMaxBlocks)),
        blocks_(arena.take<Lane>(capacity_ * kBlockLanes)) {}

  bool can_hold(const BoxRun& run) const {
    return run.pixels() > 0 && int64_t{run.ring_rows} * run.columns.end <= capacity_;
  }

  // Calls on_box(view, stencil) for each box. Rows are copied only as boxes come to need them.
  template <class T, class OnBox>
  void for_each_box(const T* channel, ChannelGroup group, const BoxRun& run, OnBox on_box) {
    const int64_t row_step = int64_t{run.columns.end} * kBlockLanes;
    PackedView<Vector> view = {blocks_, row_step, run.rows.begin, run.ring_rows, {}, {}};
    // Within a wide run a row goes on for long enough. Otherwise look whole rows ahead.
    const int64_t ahead =
        run.columns.size() > kLookAhead ? kLookAhead : round_up(kLookAhead, map_.width);
    const auto rows_ahead =
        static_cast<int32_t>(ceil_div<int64_t>(2 * kLookAhead, run.columns.size()));
    prefetcher_ = {channel, map_, run.columns};
    int32_t y = run.rows.begin;
    for (const Stencil& stencil : run.stencils) {
      for (; y < stencil.rows.footprint.end; ++y) {
        if (y - view.first_row == view.height) view.first_row = y;
        Lane* const row =
            blocks_ + (y - view.first_row) * row_step + run.columns.begin * kBlockLanes;
        read_blocks<Vector>(
            channel + (y * map_.width + run.columns.begin) * map_.lanes, map_, group,
            run.columns.size(), row,
            prefetcher_.has_asked_for(y) ? 0 : min(ahead, (run.rows.end - 1 - y) * map_.width));
      }
      if (map_.is_planar()) prefetcher_.aim_at({y, y + min(rows_ahead, run.rows.end - y)});
      on_box(view, stencil);
    }
  }

  SP_INLINE void prefetch_rows() { prefetcher_.advance(); }

 private:
  static constexpr int64_t kMaxBlocks = 1 << 17;
  static constexpr int64_t kLookAhead = 128;  // pixels

  const Layout& map_;
  int64_t capacity_;
  Lane* blocks_;
  RowPrefetcher prefetcher_;
};

}  // namespace sp::SP_TARGET
