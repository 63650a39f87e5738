// Pools regions of planar maps in two passes: down the columns of a box, where neighbouring threads
// read neighbouring pixels, and then across each line of bins, from shared memory.
#pragma once

#include <cstdint>

#include "ops/roi_common/cuda_direct.cuh"

namespace sp::cuda {

constexpr int kGroupChannels = 8;  // per thread, which share each tap
constexpr int kMaxCapacity = SmallDivisor::kLimit - 1;
static_assert(largest_of(kRegionTactics, &RegionTactic::capacity) <= kMaxCapacity);

// The columns that a box reads: its footprint or, when its taps are sparser than that, one per tap.
struct BoxColumns {
  AxisTable table;
  int32_t first;
  int32_t count;
  bool is_per_tap;

  SP_DEVICE int32_t pixel(int32_t slot) const {
    return is_per_tap ? table.tap(slot).index : first + slot;
  }
  SP_DEVICE int32_t slot(int32_t tap_number, Tap tap) const {
    return is_per_tap ? tap_number : tap.index - first;
  }
};

template <class Pooling>
SP_DEVICE BoxColumns box_columns(const BoxTables& tables, int32_t box) {
  const AxisTable table = tables.columns.for_box(box);
  const Span footprint = tables.column_footprints[box];
  const int32_t taps = Pooling::kStoresTaps ? table.span(tables.columns.positions - 1).end : 0;
  const bool is_per_tap = Pooling::kStoresTaps && taps < footprint.size();
  return {table, footprint.begin, is_per_tap ? taps : footprint.size(), is_per_tap};
}

struct SeparableIndexing {
  Divisor<int32_t> boxes;
  Divisor<int32_t> bin_rows;
  Divisor<int32_t> bin_columns;
  int32_t capacity;
  int32_t block_groups;
};

using Group = Floats<kGroupChannels>;

// Groups in shared memory, in 16-byte parts so that neighbouring threads use different banks.
class SharedGroups {
 public:
  SP_DEVICE explicit SharedGroups(int32_t capacity)
      : parts_(static_cast<uint4*>(dynamic_shared())), capacity_(capacity) {}

  SP_DEVICE void put(int32_t at, const Group& group) {
#pragma unroll
    for (int i = 0; i < kParts; ++i) parts_[i * capacity_ + at] = bit_cast<Parts>(group).parts[i];
  }
  SP_DEVICE Group get(int32_t at) const {
    Parts group;
#pragma unroll
    for (int i = 0; i < kParts; ++i) group.parts[i] = parts_[i * capacity_ + at];
    return bit_cast<Group>(group);
  }

 private:
  static constexpr int kParts = sizeof(Group) / kWideBytes;
  struct Parts {
    uint4 parts[kParts];
  };
  uint4* parts_;
  int32_t capacity_;
};

// A line is one row of bins for one group of channels. Pooling::reduce(taps, read) combines one
// axis's values, read(number, tap). Pooling::finish(result, rows, columns, read) gives the bin, and
// may read(y, x) its pixels again. Four blocks leave 64 registers; left to itself, ptxas spills.
template <class T, class Pooling>
__global__ void __launch_bounds__(kMaxRegionThreads, 4)
    pool_regions_separable(int64_t first_tile, Regions regions, BoxTables tables,
                           SeparableIndexing indexing, const T* __restrict__ map,
                           T* __restrict__ output) {
  SharedGroups lines(indexing.capacity);
  const auto width = static_cast<uint32_t>(regions.map.width);
  const auto pixels = static_cast<uint32_t>(regions.map.pixels());
  const auto channels = static_cast<int32_t>(regions.map.channels);
  const int32_t bin_columns = indexing.bin_columns.value();
  const int32_t bins = indexing.bin_rows.value() * bin_columns;

  // Boxes vary fastest, so that the planes which they share stay in the L2 cache.
  int32_t tile = blockIdx.x;
  const int32_t box = indexing.boxes.take(tile);
  const int32_t first_channel =
      (static_cast<int32_t>(first_tile) + tile) * indexing.block_groups * kGroupChannels;
  const int32_t groups =
      min((channels - first_channel - 1) / kGroupChannels + 1, indexing.block_groups);
  map += int64_t{tables.images[box]} * channels * pixels;
  output += int64_t{box} * channels * bins;

  const AxisTable rows = tables.rows.for_box(box);
  const BoxColumns columns = box_columns<Pooling>(tables, box);
  const SmallDivisor slots(max(columns.count, 1));
  const int32_t lines_per_pass = slots.quotient(indexing.capacity);
  const int32_t line_count = groups * indexing.bin_rows.value();
  // A last group that is not full reads channels of the one before it too, and drops them.
  const auto first_read = [&](int32_t group) {
    return min(first_channel + group * kGroupChannels, channels - kGroupChannels);
  };
  const auto column_of = [&](int32_t group, int32_t x) {
    return offset_pointer(map + int64_t{first_read(group)} * pixels, x);
  };
  const auto read = [&](const T* column, int32_t y) {
    const T* pixel = offset_pointer(column, y, width * sizeof(T));
    Group values;
#pragma unroll
    for (int i = 0; i < kGroupChannels; ++i) {
      values.words[i] = to_float(*offset_pointer(pixel, pixels, i * sizeof(T)));
    }
    return values;
  };

  for (int32_t first_line = 0; first_line < line_count; first_line += lines_per_pass) {
    const int32_t pass_lines = min(lines_per_pass, line_count - first_line);
    if (first_line > 0) __syncthreads();

    for (int32_t item = threadIdx.x; item < pass_lines * columns.count; item += block_threads()) {
      const int32_t line = slots.quotient(item);
      int32_t group = first_line + line;
      const int32_t row = indexing.bin_rows.take(group);
      const T* column = column_of(group, columns.pixel(item - line * columns.count));
      lines.put(item, Pooling::template reduce<kGroupChannels>(
                          {rows, rows.span(row)},
                          [&](int32_t, Tap tap) { return read(column, tap.index); }));
    }
    __syncthreads();

    for (int32_t item = threadIdx.x; item < pass_lines * bin_columns; item += block_threads()) {
      int32_t line = item;
      const int32_t column = indexing.bin_columns.take(line);
      const BinTaps across{columns.table, columns.table.span(column)};
      const Group reduced =
          Pooling::template reduce<kGroupChannels>(across, [&](int32_t number, Tap tap) {
            return lines.get(line * columns.count + columns.slot(number, tap));
          });
      int32_t group = first_line + line;
      const int32_t row = indexing.bin_rows.take(group);
      const Group result = Pooling::template finish<T>(
          reduced, {rows, rows.span(row)}, across,
          [&](int32_t y, int32_t x) { return read(column_of(group, x), y); });
      const int32_t dropped = first_channel + group * kGroupChannels - first_read(group);
      T* target = offset_pointer(offset_pointer(output, row * bin_columns + column),
                                 first_read(group), bins * sizeof(T));
#pragma unroll
      for (int i = 0; i < kGroupChannels; ++i) {
        if (i >= dropped)
          *offset_pointer(target, bins, i * sizeof(T)) = from_float<T>(result.words[i]);
      }
    }
  }
}

// For poolings that are separable.
template <class T, class Pooling>
DeviceError start_pooling(const Regions& regions, const BoxTables& tables, const Launch& launch) {
  const Layout& map = regions.map;
  const int64_t max_columns =
      Pooling::kStoresTaps ? min<int64_t>(map.width, tables.columns.capacity) : map.width;
  if (!map.is_planar() || map.channels < kGroupChannels || max_columns > kMaxCapacity) {
    return start_direct<T, Pooling>(regions, tables, launch);
  }
  const RegionTactic tactic = chosen(kRegionTactics, launch);
  const int64_t tiles = ceil_div(map.channels, int64_t{tactic.block_groups} * kGroupChannels);
  const int32_t capacity = max(static_cast<int32_t>(max_columns), tactic.capacity);
  const SeparableIndexing indexing{
      Divisor<int32_t>(regions.boxes.count), Divisor<int32_t>(regions.bins.height),
      Divisor<int32_t>(regions.bins.width), capacity, tactic.block_groups};
  return start(
      pool_regions_separable<T, Pooling>,
      {tiles, regions.boxes.count, tactic.separable_threads, capacity * int32_t{sizeof(Group)}},
      launch, regions, tables, indexing, static_cast<const T*>(launch.inputs[0]),
      static_cast<T*>(launch.outputs[0]));
}

}  // namespace sp::cuda
