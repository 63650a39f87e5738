// Pools regions straight from global memory. A thread takes N lanes of one bin.
#pragma once

#include <cstdint>

#include "cuda/divisor.cuh"
#include "regions/cuda_tables.cuh"

namespace sp::cuda {

constexpr int kBinThreads = 256;
// All boxes visit one slice of the channels before the next, so that it stays in the L2 cache.
constexpr int kSlicePacks = 16;

struct BinIndexing {
  Divisor<int64_t> packs;  // per slice
  Divisor<int64_t> columns;
  Divisor<int64_t> rows;
  Divisor<int64_t> boxes;
  Divisor<int64_t> slices;  // per block of channels
  int64_t threads;
};

// The taps of one bin along one axis.
struct BinTaps {
  Span span;
  const Tap* taps;
};

SP_DEVICE BinTaps taps_of(AxisTable table, int32_t position) {
  return {table.spans[position], table.taps};
}

// Pooling::pool<T, N>(rows, columns, pixel) gives a bin, where pixel(y, x) loads N lanes.
template <class T, int N, class Pooling>
__global__ void __launch_bounds__(kBinThreads)
    pool_regions_direct(Regions regions, BoxTables tables, BinIndexing indexing,
                        const T* __restrict__ map, T* __restrict__ output) {
  const Layout& in = regions.map;
  const Layout& out = regions.bins;
  int64_t index = thread_in_grid();
  if (index >= indexing.threads) return;
  const int64_t pack = indexing.packs.take(index);
  const auto column = static_cast<int32_t>(indexing.columns.take(index));
  const auto row = static_cast<int32_t>(indexing.rows.take(index));
  const int64_t box = indexing.boxes.take(index);
  const int64_t lane = (indexing.slices.take(index) * kSlicePacks + pack) * N;
  const int64_t block = index;
  if (lane >= in.lanes) return;

  const T* source = map + (tables.images[box] * in.blocks + block) * in.block_elements() + lane;
  const auto width = static_cast<uint32_t>(in.width);
  const auto lanes = static_cast<uint32_t>(in.lanes);
  const Pack<T, N> result = Pooling::template pool<T, N>(
      taps_of(tables.rows.of(box), row), taps_of(tables.columns.of(box), column),
      [&](int32_t y, int32_t x) { return load<N>(source + uint64_t{y * width + x} * lanes); });
  store(output + (box * out.blocks + block) * out.block_elements() +
            (row * out.width + column) * out.lanes + lane,
        without_padding(result, in.channels - block * in.lanes - lane));
}

template <class T, int N, class Pooling>
DeviceError start_direct_packs(const Regions& regions, const BoxTables& tables,
                               const Launch& launch) {
  const Layout& out = regions.bins;
  const int64_t packs = lesser<int64_t>(out.lanes / N, kSlicePacks);
  const int64_t slices = ceil_div(out.lanes / N, packs);
  const BinIndexing indexing{
      Divisor<int64_t>(packs),      Divisor<int64_t>(out.width),
      Divisor<int64_t>(out.height), Divisor<int64_t>(out.images),
      Divisor<int64_t>(slices),     out.elements() / out.lanes * slices * packs};
  return start(pool_regions_direct<T, N, Pooling>, grid_of_threads(indexing.threads, kBinThreads),
               launch, regions, tables, indexing, static_cast<const T*>(launch.inputs[0]),
               static_cast<T*>(launch.output));
}

template <class T, class Pooling>
DeviceError start_direct(const Regions& regions, const BoxTables& tables, const Launch& launch) {
  return has_wide_lanes<T>(regions.map, launch)
             ? start_direct_packs<T, kWide<T>, Pooling>(regions, tables, launch)
             : start_direct_packs<T, 1, Pooling>(regions, tables, launch);
}

}  // namespace sp::cuda
