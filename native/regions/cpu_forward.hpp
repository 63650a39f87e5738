// The frame of ROIAlign and ROI pool: for each run of boxes and each group of channels, choose a
// view of the map, reduce every box through it, and write the bins out.
//
// A Reducer has a Vector type and SeparableReduction's reduce().
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "cpu/tasks.hpp"
#include "regions/cpu_strips.hpp"
#include "regions/cpu_views.hpp"

namespace sp::SP_TARGET {

template <class Geometry, class Reducer>
class Forward {
 public:
  Forward(const Regions& regions, const Geometry& geometry)
      : regions_(regions), geometry_(geometry), groups_(regions.map, kWidestCell) {}

  int64_t workspace_bytes(int32_t threads) const {
    Arena arena;
    arena.take<Visit>(regions_.boxes.count);
    return arena.bytes() + threads * scratch_bytes<Worker>(*this);
  }

  template <class T>
  void run(const Launch& launch) const {
    Arena arena(launch.workspace);
    Visit* const order = arena.take<Visit>(regions_.boxes.count);
    order_boxes(regions_.boxes, launch, order);

    // Tasks that share channels both stage them, so a planar map is split by channel if it can be.
    const int64_t boxes = regions_.boxes.count;
    const int32_t most =
        task_count(launch.threads, boxes * groups_.count(), regions_.bins.elements());
    const int64_t channel_parts = regions_.map.is_planar() ? lesser<int64_t>(most, groups_.count())
                                                           : greater<int64_t>(most / boxes, 1);
    const int64_t box_parts = most / channel_parts;
    run_tasks<Worker>(*this, launch, arena.take<char>(0), channel_parts * box_parts,
                      [&](Worker& worker, int32_t task) {
                        worker.template run<T>(
                            launch, order, share(boxes, task / channel_parts, box_parts),
                            share(groups_.count(), task % channel_parts, channel_parts));
                      });
  }

 private:
  using Vector = typename Reducer::Vector;
  using Lane = LaneOf<Vector>;
  static constexpr int32_t kWidestCell = 256;
  static constexpr int64_t kMostStagedPixels = 1 << 17;

  // The rectangle that holds the pixels of a run of boxes.
  struct Window {
    Span rows = kNowhere;
    Span columns = kNowhere;
    int64_t reads = 0;

    explicit Window(List<Stencil> stencils, int64_t bin_rows) {
      for (const Stencil& stencil : stencils) {
        rows = hull(rows, stencil.rows.footprint);
        columns = hull(columns, stencil.columns.footprint);
        reads += int64_t{stencil.rows.starts[bin_rows]} * stencil.column_pixels.count;
      }
    }

    bool is_worth_staging() const {
      constexpr int64_t kGatherCost = 4;  // in staged pixels
      if (rows.empty() || columns.empty()) return false;
      const int64_t pixels = int64_t{rows.size()} * columns.size();
      return pixels <= lesser(kMostStagedPixels, reads * kGatherCost);
    }
  };

  class Worker {
   public:
    Worker(const Forward& forward, Arena& arena)
        : map_(forward.regions_.map),
          bins_(forward.regions_.bins),
          groups_(forward.groups_),
          table_(forward.regions_, forward.geometry_, arena),
          strips_(bins_, table_.most_columns(), groups_.widest(), arena),
          stage_(arena.take<Lane>(map_.lanes % kCellLanes == 0
                                      ? 0
                                      : lesser(map_.pixels(), kMostStagedPixels) * kCellLanes)) {}

    template <class T>
    void run(const Launch& launch, const Visit* order, Range visits, Range groups) {
      while (visits.begin < visits.end) {
        const int32_t image = greater(order[visits.begin].image, 0);
        const List<Stencil> stencils =
            table_.fill(launch, order + visits.begin, visits.end - visits.begin);
        const Window window(stencils, bins_.height);
        for (int64_t index = groups.begin; index < groups.end; ++index) {
          reduce_group(static_cast<const T*>(launch.inputs[0]), image, groups_[index], stencils,
                       window, static_cast<T*>(launch.output));
        }
        visits.begin += stencils.count;
      }
    }

   private:
    template <class T>
    void reduce_group(const T* input, int32_t image, ChannelGroup group, List<Stencil> stencils,
                      const Window& window, T* output) {
      const int64_t origin = map_.offset(image, group.first);
      const int64_t row_step = map_.width * map_.lanes;
      if (!map_.is_planar() && group.stored == group.width) {
        const DirectView<Vector, T> view = {input, origin, row_step, map_.lanes, group.width};
        for (const Stencil& stencil : stencils) reduce_box(view, stencil, group, output);
      } else if (window.is_worth_staging()) {
        const int64_t columns = window.columns.size();
        const StagedView<Vector> view = {
            stage_, -(window.rows.begin * columns + window.columns.begin) * kCellLanes,
            columns * kCellLanes};
        int32_t row = window.rows.begin;
        for (const Stencil& stencil : stencils) {
          for (; row < stencil.rows.footprint.end; ++row) {  // just in time, so still in the cache
            read_cells<Vector>(input + origin + row * row_step + window.columns.begin * map_.lanes,
                               map_, group, columns,
                               stage_ + (row - window.rows.begin) * view.row_step);
          }
          reduce_box(view, stencil, group, output);
        }
      } else {
        const GatheredView<Vector, T> view = {
            input,         origin, row_step, map_.lanes, map_.is_planar() ? map_.pixels() : 1,
            group.channels};
        for (const Stencil& stencil : stencils) reduce_box(view, stencil, group, output);
      }
    }

    template <class View, class T>
    void reduce_box(const View& view, const Stencil& stencil, ChannelGroup group, T* output) {
      output += bins_.offset(stencil.box, group.first);
      strips_.for_each(stencil, view.width, [&](Span rows) {
        Reducer::reduce(view, stencil, rows, static_cast<int32_t>(bins_.width), strips_.lines,
                        strips_.bins);
        write_cells<Vector>(strips_.bins, bins_, group, rows.size() * bins_.width,
                            output + rows.begin * bins_.width * bins_.lanes);
      });
    }

    Layout map_;
    Layout bins_;
    ChannelGroups groups_;
    StencilTable<Geometry> table_;
    Strips<Lane> strips_;
    Lane* stage_;
  };

  const Regions& regions_;
  Geometry geometry_;
  ChannelGroups groups_;
};

}  // namespace sp::SP_TARGET
