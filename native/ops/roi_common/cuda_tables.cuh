// Box geometry, worked out once per box into the workspace and then read by every channel.
#pragma once

#include <cstdint>

#include "core/arena.hpp"
#include "cuda/launch.cuh"
#include "ops/roi_common/problem.hpp"
#include "ops/roi_common/sampling.hpp"

namespace sp::cuda {

constexpr int kTableThreads = 128;

// For each position along one axis of one box, the span of taps that it gathers.
struct AxisTable {
  Span* spans;
  Tap* taps;

  SP_DEVICE Span span(int32_t position) const { return *offset_pointer(spans, position); }
  SP_DEVICE Tap tap(int32_t number) const { return *offset_pointer(taps, number); }
};

// The tables of one axis of every box.
struct AxisTables {
  Span* spans;
  Tap* taps;
  int32_t positions;  // per box
  int32_t capacity;   // taps per box

  SP_DEVICE AxisTable for_box(int32_t box) const {
    return {offset_pointer(spans, box, positions * sizeof(Span)),
            offset_pointer(taps, box, capacity * sizeof(Tap))};
  }
};

enum Axis : int { kRows, kColumns };

// A faulty box has an empty footprint and empty spans, so the kernels need not know of faults.
struct BoxTables {
  int32_t* images;
  Span* row_footprints;  // the pixels that a box reads lie within these
  Span* column_footprints;
  AxisTables rows;
  AxisTables columns;
};

using Arena = AlignedArena<kWideBytes>;

inline AxisTables take_axis_tables(Arena& arena, int64_t boxes, int64_t positions,
                                   int32_t capacity) {
  return {arena.take<Span>(boxes * positions), arena.take<Tap>(boxes * capacity),
          static_cast<int32_t>(positions), capacity};
}

template <class Geometry>
BoxTables take_box_tables(Arena& arena, const Regions& regions, const Geometry& geometry,
                          int64_t boxes) {
  const auto take_axis = [&](int64_t bins, int64_t pixels) {
    return take_axis_tables(
        arena, boxes, bins,
        geometry.max_taps(static_cast<int32_t>(bins), static_cast<int32_t>(pixels)));
  };
  return {arena.take<int32_t>(boxes), arena.take<Span>(boxes), arena.take<Span>(boxes),
          take_axis(regions.bins.height, regions.map.height),
          take_axis(regions.bins.width, regions.map.width)};
}

// The whole warp fills a table, a lane to a position. list(position, visit) calls visit(Tap) for
// each of a position's taps, and is called twice: to count them, and to write them.
template <class List>
SP_DEVICE void fill_table(AxisTable table, Span positions, int32_t capacity, List list) {
  const int32_t lane = threadIdx.x % kWarpSize;
  int32_t filled = 0;
  for (int32_t first = positions.begin; first < positions.end; first += kWarpSize) {
    const int32_t position = first + lane;
    int32_t count = 0;
    if (position < positions.end) list(position, [&](Tap) { ++count; });
    int32_t end = count;
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const int32_t before = __shfl_up_sync(kWholeWarp, end, distance);
      if (lane >= distance) end += before;
    }
    end += filled;
    filled = __shfl_sync(kWholeWarp, end, kWarpSize - 1);
    if (position >= positions.end) continue;
    const Span span{min(end - count, capacity), min(end, capacity)};
    table.spans[position] = span;
    int32_t next = span.begin;
    list(position, [&](Tap tap) {
      if (next < span.end) table.taps[next++] = tap;
    });
  }
}

// The work of one warp: one axis of one box.
struct AxisTask {
  int32_t box;
  Axis axis;
  Side side;
  bool is_faulty;
  int32_t bins;
  int32_t pixels;
  int32_t capacity;
  AxisTable table;
};

// geometry.tabulate(task) fills the table, and returns the footprint to every lane. The tables
// number the batch's boxes from zero.
template <class Geometry>
__global__ void __launch_bounds__(kTableThreads, 4)
    tabulate_boxes(int64_t first_block, Regions regions, Span batch, Geometry geometry,
                   BoxTables tables, const void* rois, const void* indices, FaultWord fault_word) {
  const int64_t warp = thread_in_grid(first_block) / kWarpSize;
  if (warp / 2 >= batch.size()) return;
  const auto index = static_cast<int32_t>(warp / 2);
  const bool is_rows = warp % 2 == kRows;
  const Box box = regions.boxes.read(rois, indices, batch.begin + index);
  const AxisTables axis = is_rows ? tables.rows : tables.columns;
  const Span footprint = geometry.tabulate(
      AxisTask{index, is_rows ? kRows : kColumns,
               box.faults != 0 ? Side{}
               : is_rows       ? box.rows
                               : box.columns,
               box.faults != 0, axis.positions,
               static_cast<int32_t>(is_rows ? regions.map.height : regions.map.width),
               axis.capacity, axis.for_box(index)});
  if (threadIdx.x % kWarpSize != 0) return;
  (is_rows ? tables.row_footprints : tables.column_footprints)[index] = footprint;
  if (!is_rows) return;
  tables.images[index] = max(box.image, 0);
  report_faults(fault_word, box.faults);
}

template <class Geometry>
DeviceError start_tabulating(const Regions& regions, Span batch, const Geometry& geometry,
                             const BoxTables& tables, const Launch& launch) {
  return start(tabulate_boxes<Geometry>,
               grid_of_threads(int64_t{batch.size()} * 2 * kWarpSize, kTableThreads), launch,
               regions, batch, geometry, tables, launch.inputs[1], launch.inputs[2],
               launch.fault_word);
}

// The pixels that each bin averages, with their weights.
struct AverageGeometry {
  Sampling sampling;

  int32_t max_taps(int32_t bins, int32_t pixels) const {
    return SampledAxis::max_taps(sampling, bins, pixels);
  }

  SP_DEVICE Span tabulate(const AxisTask& task) const {
    const SampledAxis axis(sampling, task.side, max(task.bins, 1), task.pixels);
    Span touched{task.pixels, 0};
    fill_table(task.table, {0, task.bins}, task.capacity, [&](int32_t bin, auto visit) {
      if (task.is_faulty) return;
      axis.for_each_tap(axis.samples(bin), [&](Tap tap) {
        touched = {min(touched.begin, tap.index), max(touched.end, tap.index + 1)};
        visit(tap);
      });
    });
    const int32_t end = __reduce_max_sync(kWholeWarp, touched.end);
    return {min(__reduce_min_sync(kWholeWarp, touched.begin), end), end};
  }
};

}  // namespace sp::cuda
