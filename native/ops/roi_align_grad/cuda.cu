// ROIAlign's backward as a gather. A block owns a tile of pixels and channels, visits the boxes
// that overlap it in their order, and writes each element once: no atomics and no clearing pass.
#include "ops/roi_align_grad/cuda_gather.cuh"
#include "ops/roi_align_grad/problem.hpp"
#include "ops/roi_common/cuda_batches.cuh"

namespace sp::cuda {
namespace {

// Of kTilePixels each. A square tile meets the fewest boxes, and a wide one writes longer runs.
constexpr TileShape kTactics[] = {{4, 8}, {2, 16}, {1, 32}, {8, 4}};
// Batches of boxes are rare, and use this tile whatever the tactic.
constexpr TileShape kCarriedTile = kTactics[0];

[[maybe_unused]] constexpr int kResidentBlocks = 3;  // a host build has no launch bounds
constexpr int64_t kTileSums = int64_t{kThreads} * kThreadChannels;
constexpr int64_t kMaxCarriedTiles = kWorkspaceBudget / (kTileSums * sizeof(double));

template <class T, int N>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    roi_align_grad(int64_t first_tile, Regions regions, Tables tables, TileIndexing indexing,
                   const T* __restrict__ gradient, T* __restrict__ output) {
  const Gatherer<T, N> gatherer(regions, tables, indexing, first_tile + blockIdx.x);
  typename Gatherer<T, N>::Sums sums = {};
  const bool needs_float64 = gatherer.add(gradient, sums) > kLongestFloat32Chain;
  gatherer.write(sums, output);

  uint32_t doubtful = 0;
#pragma unroll
  for (int i = 0; i < kThreadChannels; ++i) {
    const bool may_have_overflowed = sizeof(T) == 4 && !is_finite(sums[i / N].words[i % N]);
    if ((needs_float64 || may_have_overflowed) && gatherer.is_channel(i)) doubtful |= 1U << i;
  }
  if (__syncthreads_or(doubtful != 0) == 0) return;
  constexpr int kAtOnce = 4;  // so that this rare work takes few registers
#pragma unroll 1
  for (int first = 0; first < kThreadChannels; first += kAtOnce) {
    if (__syncthreads_or((doubtful >> first) % (1U << kAtOnce) != 0) == 0) continue;
    double exact[kAtOnce] = {};
    gatherer.add(gradient, first, exact);
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      if ((doubtful >> (first + i)) % 2 != 0) gatherer.write(first + i, exact[i], output);
    }
  }
}

// The float64 sums of some tiles, which the workspace holds from one batch of boxes to the next.
struct Carry {
  double* sums;
  int64_t first_tile;
  bool is_first_batch;
  bool is_last_batch;
};

template <class T>
__global__ void __launch_bounds__(kThreads, 2)
    roi_align_grad_of_batch(int64_t first_block, Regions regions, Tables tables,
                            TileIndexing indexing, Carry carry, const T* __restrict__ gradient,
                            T* __restrict__ output) {
  const int64_t block = first_block + blockIdx.x;
  const Gatherer<T, 1> gatherer(regions, tables, indexing, carry.first_tile + block);
  double* const carried = carry.sums + block * kTileSums + threadIdx.x;
  double sums[kThreadChannels];
#pragma unroll
  for (int64_t i = 0; i < kThreadChannels; ++i)
    sums[i] = carry.is_first_batch ? 0 : carried[i * kThreads];
  gatherer.add(gradient, 0, sums);
  typename Gatherer<T, 1>::Sums rounded;
#pragma unroll
  for (int64_t i = 0; i < kThreadChannels; ++i) {
    carried[i * kThreads] = sums[i];
    rounded[i] = {static_cast<float>(sums[i])};
  }
  if (carry.is_last_batch) gatherer.write(rounded, output);
}

Tables take_tables(Arena& arena, const RoiAlignGrad& problem, int32_t boxes) {
  const AverageGeometry geometry{problem.sampling};
  const BoxTables forward = take_box_tables(arena, problem, geometry, boxes);
  return {forward,
          {geometry, take_axis_tables(arena, boxes, problem.map.height, forward.rows.capacity),
           take_axis_tables(arena, boxes, problem.map.width, forward.columns.capacity)}};
}

Batches box_batches(const RoiAlignGrad& problem) {
  return {problem.boxes.count,
          [&](Arena& arena, int32_t boxes) { take_tables(arena, problem, boxes); }};
}

int64_t bytes_at_once(const RoiAlignGrad& problem) {
  Arena arena;
  take_tables(arena, problem, problem.boxes.count);
  return arena.bytes();
}

int64_t bytes_in_batches(const Batches& batches) {
  return batches.table_bytes() + kMaxCarriedTiles * kTileSums * int64_t{sizeof(double)};
}

template <int N>
TileIndexing tile_indexing(const RoiAlignGrad& problem, TileShape shape) {
  const Layout& map = problem.map;
  // A thread's packs are evenly spaced: they lie in one block, or whole blocks apart.
  return {shape,
          Divisor<int64_t>(ceil_div<int64_t>(map.width, shape.width)),
          Divisor<int64_t>(ceil_div<int64_t>(map.height, shape.height)),
          Divisor<int64_t>(ceil_div(map.padded_channels(), int64_t{kGroups} * kThreadChannels)),
          Divisor<int64_t>(map.lanes),
          problem.bins.image_elements(),
          static_cast<uint32_t>(problem.bins.offset(0, kChannelStep<N>)),
          map.offset(0, kChannelStep<N>)};
}

int64_t tile_count(const RoiAlignGrad& problem, TileShape shape) {
  const TileIndexing tiles = tile_indexing<1>(problem, shape);
  return problem.map.images * tiles.slices.value() * tiles.rows.value() * tiles.columns.value();
}

template <class T, int N>
DeviceError gather_at_once(const RoiAlignGrad& problem, const Launch& launch) {
  Arena arena(launch.workspace);
  const Tables tables = take_tables(arena, problem, problem.boxes.count);
  const DeviceError error =
      start_tabulating(problem, {0, problem.boxes.count}, tables.adjoint, tables.forward, launch);
  if (error != nullptr) return error;
  const TileShape shape = chosen(kTactics, launch);
  return start(roi_align_grad<T, N>, {tile_count(problem, shape), 1, kThreads}, launch,
               static_cast<const Regions&>(problem), tables, tile_indexing<N>(problem, shape),
               static_cast<const T*>(launch.inputs[0]), static_cast<T*>(launch.outputs[0]));
}

template <class T>
DeviceError gather_in_batches(const RoiAlignGrad& problem, const Batches& batches,
                              const Launch& launch) {
  Arena arena(launch.workspace);
  const Tables tables = take_tables(arena, problem, batches.size());
  const TileIndexing indexing = tile_indexing<1>(problem, kCarriedTile);
  const int64_t tiles = tile_count(problem, kCarriedTile);
  DeviceError error = nullptr;
  for (int64_t first = 0; first < tiles && error == nullptr; first += kMaxCarriedTiles) {
    error = batches.for_each([&](Span batch) {
      const DeviceError refusal =
          start_tabulating(problem, batch, tables.adjoint, tables.forward, launch);
      if (refusal != nullptr) return refusal;
      return start(roi_align_grad_of_batch<T>, {min(kMaxCarriedTiles, tiles - first), 1, kThreads},
                   launch, batch_regions(problem, batch), tables, indexing,
                   Carry{static_cast<double*>(arena.rest()), first, batch.begin == 0,
                         batch.end == problem.boxes.count},
                   static_cast<const T*>(launch.inputs[0]) + batch.begin * indexing.box_step,
                   static_cast<T*>(launch.outputs[0]));
    });
  }
  return error;
}

}  // namespace

// An engine stores this size, so a later release must never need more.
int64_t workspace_bytes(const RoiAlignGrad& problem, int32_t) {
  return min(bytes_at_once(problem), bytes_in_batches(box_batches(problem)));
}

template <>
int32_t tactic_count<RoiAlignGrad>() {
  return count_of(kTactics);
}

DeviceError run(const RoiAlignGrad& problem, const Launch& launch) {
  const Batches batches = box_batches(problem);
  return with_type<float, __half>(problem.type, [&](auto element) {
    using T = decltype(element);
    if (bytes_in_batches(batches) < bytes_at_once(problem)) {
      return gather_in_batches<T>(problem, batches, launch);
    }
    return has_wide_lanes<T>(problem.map, launch) ? gather_at_once<T, kWide<T>>(problem, launch)
                                                  : gather_at_once<T, 1>(problem, launch);
  });
}

}  // namespace sp::cuda
