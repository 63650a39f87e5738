// Pools regions of planar maps in two passes: down the columns of a box, where neighbouring threads
// read neighbouring pixels, and then across each line of bins, from shared memory.
#pragma once

#include <cstdint>

#include "regions/cuda_direct.cuh"

namespace sp::cuda {

constexpr int kSeparableThreads = 128;
constexpr int kGroupChannels = 8;  // per thread, which share each tap
constexpr int kBlockGroups = 4;
constexpr int kLineCapacity = 448;  // columns in shared memory, over all lines

// The columns that a box reads: its footprint or, when its taps are sparser than that, one per tap.
struct BoxColumns {
  const Tap* taps;
  int32_t first;
  uint32_t count;
  bool is_per_tap;

  SP_DEVICE int32_t pixel(int32_t slot) const {
    return is_per_tap ? taps[slot].index : first + slot;
  }
  SP_DEVICE int32_t slot(int32_t tap_number, Tap tap) const {
    return is_per_tap ? tap_number : tap.index - first;
  }
};

template <class Pooling>
SP_DEVICE BoxColumns columns_of(const BoxTables& tables, int64_t box) {
  const AxisTable table = tables.columns.of(box);
  const Span footprint = tables.column_footprints[box];
  const int32_t taps = table.spans[tables.columns.positions - 1].end;
  const bool is_per_tap = Pooling::kStoresTaps && taps < footprint.size();
  return {table.taps, footprint.begin, static_cast<uint32_t>(is_per_tap ? taps : footprint.size()),
          is_per_tap};
}

// A line is one row of bins for one group of channels. Pooling gives tap(taps, number), and
// start(span) and add(result, weight, values), which reduce a span of taps.
template <class T, class Pooling>
__global__ void __launch_bounds__(kSeparableThreads)
    pool_regions_separable(Regions regions, BoxTables tables, const T* __restrict__ map,
                           T* __restrict__ output) {
  using Group = Floats<kGroupChannels>;
  constexpr int kParts = kGroupChannels / kWide<float>;
  using Part = Floats<kWide<float>>;
  struct Parts {
    Part parts[kParts];
  };
  __shared__ Part lines[kParts][kLineCapacity];

  const Layout& in = regions.map;
  const auto width = static_cast<int32_t>(in.width);
  const auto pixels = static_cast<int32_t>(in.pixels());
  const uint32_t bin_rows = tables.rows.positions;
  const uint32_t bin_columns = tables.columns.positions;
  const uint32_t bins = bin_rows * bin_columns;
  // Boxes vary fastest, so that the planes which they share stay in the L2 cache.
  const int64_t box = blockIdx.x % regions.boxes.count;
  const int64_t first_channel =
      int64_t{blockIdx.x / regions.boxes.count} * kBlockGroups * kGroupChannels;
  const auto channels = static_cast<int32_t>(
      lesser<int64_t>(in.channels - first_channel, kBlockGroups * kGroupChannels));
  map += (tables.images[box] * in.channels + first_channel) * pixels;
  output += (box * in.channels + first_channel) * bins;

  const AxisTable row_table = tables.rows.of(box);
  const AxisTable column_table = tables.columns.of(box);
  const BoxColumns columns = columns_of<Pooling>(tables, box);
  const uint32_t line_count = ceil_div(channels, kGroupChannels) * bin_rows;
  const uint32_t lines_per_pass = kLineCapacity / greater(columns.count, 1U);

  for (uint32_t first_line = 0; first_line < line_count; first_line += lines_per_pass) {
    const uint32_t pass_lines = lesser(lines_per_pass, line_count - first_line);
    if (first_line > 0) __syncthreads();

    for (uint32_t item = threadIdx.x; item < pass_lines * columns.count;
         item += kSeparableThreads) {
      const uint32_t line = first_line + item / columns.count;
      const int32_t channel = line / bin_rows * kGroupChannels;
      const T* source = map + int64_t{channel} * pixels + columns.pixel(item % columns.count);
      const Span span = row_table.spans[line % bin_rows];
      Group result = Pooling::template start<float, kGroupChannels>(span);
#pragma unroll 1
      for (int32_t number = span.begin; number < span.end; ++number) {
        const Tap tap = Pooling::tap(row_table.taps, number);
        const T* pixel = source + tap.index * width;
        Group values;
#pragma unroll
        for (int i = 0; i < kGroupChannels; ++i) {
          values.words[i] = to_float(channel + i < channels ? pixel[int64_t{i} * pixels] : T{});
        }
        result = Pooling::add(result, tap.weight, values);
      }
#pragma unroll
      for (int i = 0; i < kParts; ++i) lines[i][item] = bit_cast<Parts>(result).parts[i];
    }
    __syncthreads();

    for (uint32_t item = threadIdx.x; item < pass_lines * bin_columns; item += kSeparableThreads) {
      const uint32_t line = first_line + item / bin_columns;
      const int32_t channel = line / bin_rows * kGroupChannels;
      const uint32_t line_start = item / bin_columns * columns.count;
      const Span span = column_table.spans[item % bin_columns];
      Group result = Pooling::template start<float, kGroupChannels>(span);
#pragma unroll 1
      for (int32_t number = span.begin; number < span.end; ++number) {
        const Tap tap = Pooling::tap(column_table.taps, number);
        Parts values;
#pragma unroll
        for (int i = 0; i < kParts; ++i) {
          values.parts[i] = lines[i][line_start + columns.slot(number, tap)];
        }
        result = Pooling::add(result, tap.weight, bit_cast<Group>(values));
      }
      T* target = output + (channel * bins + line % bin_rows * bin_columns + item % bin_columns);
#pragma unroll
      for (int i = 0; i < kGroupChannels; ++i) {
        if (channel + i < channels) target[i * bins] = from_float<T>(result.words[i]);
      }
    }
  }
}

// For poolings that are separable.
template <class T, class Pooling>
DeviceError start_pooling(const Regions& regions, const BoxTables& tables, const Launch& launch) {
  const int64_t most_columns = Pooling::kStoresTaps
                                   ? lesser<int64_t>(regions.map.width, tables.columns.capacity)
                                   : regions.map.width;
  if (!regions.map.is_planar() || most_columns > kLineCapacity) {
    return start_direct<T, Pooling>(regions, tables, launch);
  }
  const int64_t tiles = ceil_div<int64_t>(regions.map.channels, kBlockGroups * kGroupChannels);
  return start(pool_regions_separable<T, Pooling>, {tiles * regions.boxes.count, kSeparableThreads},
               launch, regions, tables, static_cast<const T*>(launch.inputs[0]),
               static_cast<T*>(launch.output));
}

}  // namespace sp::cuda
