// Pools regions straight from global memory. A thread takes N lanes of one bin.
#pragma once

#include <cstdint>

#include "cuda/divisor.cuh"
#include "ops/roi_common/cuda_batches.cuh"
#include "ops/roi_common/cuda_tactics.cuh"

namespace sp::cuda {

struct BinIndexing {
  Divisor<int32_t> packs;  // per slice
  Divisor<int32_t> columns;
  Divisor<int32_t> parts;  // blocks of threads per box and slice
  Divisor<int32_t> boxes;
  Divisor<int32_t> slices;  // per block of channels
};

// The taps of one bin along one axis.
struct BinTaps {
  AxisTable table;
  Span span;
};

// The lanes of one image that a thread reads.
template <class T, int N>
struct MapLanes {
  const T* first;
  uint32_t width;
  uint32_t lanes;

  SP_DEVICE const T* row(int32_t y) const {
    return offset_pointer(first, lanes, y * width * uint32_t{sizeof(T)});
  }
  SP_DEVICE Pack<T, N> at(const T* row, int32_t x) const {
    return load<N>(offset_pointer(row, lanes, x * sizeof(T)));
  }
};

// Pooling::pool(rows, columns, lanes) gives a bin.
template <class T, int N, class Pooling>
__global__ void __launch_bounds__(kMaxRegionThreads)
    pool_regions_direct(int64_t first_slice, Regions regions, BoxTables tables,
                        BinIndexing indexing, const T* __restrict__ map, T* __restrict__ output) {
  const Layout& in = regions.map;
  const Layout& out = regions.bins;
  auto block = static_cast<int32_t>(blockIdx.x);
  auto bin = static_cast<int32_t>(indexing.parts.take(block) * blockDim.x + threadIdx.x);
  const int32_t box = indexing.boxes.take(block);
  block += static_cast<int32_t>(first_slice);
  const int32_t first_pack = indexing.slices.take(block) * indexing.packs.value();
  const int64_t lane = (first_pack + indexing.packs.take(bin)) * int64_t{N};
  int32_t row = bin;
  const int32_t column = indexing.columns.take(row);
  if (row >= out.height || lane >= in.lanes) return;

  const AxisTable rows = tables.rows.for_box(box);
  const AxisTable columns = tables.columns.for_box(box);
  const MapLanes<T, N> lanes{
      map + (tables.images[box] * in.blocks + block) * in.block_elements() + lane,
      static_cast<uint32_t>(in.width), static_cast<uint32_t>(in.lanes)};
  const Pack<T, N> result =
      Pooling::pool({rows, rows.span(row)}, {columns, columns.span(column)}, lanes);
  store(output + (box * out.blocks + block) * out.block_elements() + bin * out.lanes + lane,
        without_padding(result, static_cast<int32_t>(in.channels - block * in.lanes - lane)));
}

template <class T, int N, class Pooling>
DeviceError start_direct_packs(const Regions& regions, const BoxTables& tables,
                               const Launch& launch) {
  const Layout& out = regions.bins;
  const RegionTactic tactic = chosen(kRegionTactics, launch);
  const int64_t packs = min<int64_t>(out.lanes / N, tactic.slice_packs);
  const int64_t slices = ceil_div(out.lanes / N, packs);
  const int64_t parts = ceil_div<int64_t>(out.pixels() * packs, tactic.bin_threads);
  const int64_t threads = round_up<int64_t>(ceil_div(out.pixels() * packs, parts), kWarpSize);
  const BinIndexing indexing{Divisor<int32_t>(packs), Divisor<int32_t>(out.width),
                             Divisor<int32_t>(parts), Divisor<int32_t>(out.images),
                             Divisor<int32_t>(slices)};
  // Each row and column of bins takes 8 bytes of table, so a batch has under 2^31 parts.
  static_assert(kWorkspaceBudget <= 1 << 28);
  return start(pool_regions_direct<T, N, Pooling>,
               {out.blocks * slices, out.images * parts, static_cast<int32_t>(threads)}, launch,
               regions, tables, indexing, static_cast<const T*>(launch.inputs[0]),
               static_cast<T*>(launch.outputs[0]));
}

template <class T, class Pooling>
DeviceError start_direct(const Regions& regions, const BoxTables& tables, const Launch& launch) {
  return has_wide_lanes<T>(regions.map, launch)
             ? start_direct_packs<T, kWide<T>, Pooling>(regions, tables, launch)
             : start_direct_packs<T, 1, Pooling>(regions, tables, launch);
}

}  // namespace sp::cuda
