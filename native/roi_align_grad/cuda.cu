// ROIAlign's backward as a gather. A block owns a tile of pixels and channels, visits the boxes
// that overlap it in their order, and writes each element once: no atomics and no clearing pass.
#include "cuda/divisor.cuh"
#include "roi_align_grad/cuda_geometry.cuh"
#include "roi_align_grad/problem.hpp"

namespace sp::cuda {
namespace {

constexpr int kTileHeight = 4;
constexpr int kTileWidth = 8;
constexpr int kTilePixels = kTileHeight * kTileWidth;
constexpr int kGroups = 8;  // threads per pixel
constexpr int kThreadChannels = 16;
constexpr int kThreads = kTilePixels * kGroups;
[[maybe_unused]] constexpr int kResidentBlocks = 3;  // a host build has no launch bounds
constexpr int kBoxesPerScan = kWarpSize * kWarpSize;

struct Tables {
  BoxTables forward;
  AdjointGeometry adjoint;
};

struct TileIndexing {
  Divisor<int32_t> columns;
  Divisor<int32_t> rows;
  Divisor<int32_t> slices;  // of the channels
  Divisor<int64_t> lanes;
  int64_t box_step;
  uint32_t bins_step;  // from one of a thread's packs to the next
  int64_t map_step;
};

struct Tile {
  int32_t image;
  Span rows;
  Span columns;
};

SP_DEVICE bool overlap(Span a, Span b) { return greater(a.begin, b.begin) < lesser(a.end, b.end); }
SP_DEVICE bool contains(Span span, int32_t at) { return at >= span.begin && at < span.end; }
SP_DEVICE int32_t lowest_bit(uint32_t bits) { return __ffs(static_cast<int>(bits)) - 1; }

// The whole block calls visit(box) for each box that overlaps the tile, in rising order.
template <class Visit>
SP_DEVICE void for_each_box(const BoxTables& tables, int32_t count, const Tile& tile, Visit visit) {
  __shared__ uint32_t hits[kWarpSize];  // a bit for each box of the scan
  const int32_t lane = threadIdx.x % kWarpSize;
  for (int64_t first = 0; first < count; first += kBoxesPerScan) {
    if (first > 0) __syncthreads();
#pragma unroll
    for (int32_t start = 0; start < kBoxesPerScan; start += kThreads) {
      const int32_t offset = start + static_cast<int32_t>(threadIdx.x);
      const int64_t box = first + offset;
      const uint32_t word =
          __ballot_sync(kWholeWarp, box < count && tables.images[box] == tile.image &&
                                        overlap(tables.row_footprints[box], tile.rows) &&
                                        overlap(tables.column_footprints[box], tile.columns));
      if (lane == 0) hits[offset / kWarpSize] = word;
    }
    __syncthreads();
    for (uint32_t words = __ballot_sync(kWholeWarp, hits[lane] != 0); words != 0;
         words &= words - 1) {
      const int32_t word = lowest_bit(words);
      for (uint32_t bits = hits[word]; bits != 0; bits &= bits - 1) {
        visit(static_cast<int32_t>(first) + word * kWarpSize + lowest_bit(bits));
      }
    }
  }
}

// Neighbouring threads touch neighbouring memory: the next pixel when they move single elements,
// and the next lanes when they move packs.
template <int N>
constexpr int kChannelStep = N == 1 ? 1 : N * kGroups;

// All loads are in flight before the first is used.
template <class T, int N, int kPacks>
SP_DEVICE void add_bin(Floats<N> (&sums)[kPacks], float weight, const T* bin, uint32_t step,
                       int32_t channels) {
  Pack<T, N> values[kPacks] = {};
#pragma unroll
  for (int pack = 0; pack < kPacks; ++pack) {
    if (pack * kChannelStep<N> < channels)
      values[pack] = load<N>(advanced(bin, step, pack * sizeof(T)));
  }
#pragma unroll
  for (int pack = 0; pack < kPacks; ++pack) {
    sums[pack] = add_scaled(sums[pack], weight, to_floats(values[pack]));
  }
}

template <class T, int N>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    roi_align_grad(Regions regions, Tables tables, TileIndexing indexing,
                   const T* __restrict__ gradient, T* __restrict__ output) {
  constexpr int kPacks = kThreadChannels / N;
  const Layout& map = regions.map;
  const Layout& bins = regions.bins;
  int32_t index = blockIdx.x;
  const int32_t left = indexing.columns.take(index) * kTileWidth;
  const int32_t top = indexing.rows.take(index) * kTileHeight;
  const int64_t slice = indexing.slices.take(index);
  const Tile tile{index, {top, top + kTileHeight}, {left, left + kTileWidth}};

  const int32_t pixel = N == 1 ? threadIdx.x % kTilePixels : threadIdx.x / kGroups;
  const int32_t group = N == 1 ? threadIdx.x / kTilePixels : threadIdx.x % kGroups;
  const int32_t y = top + pixel / kTileWidth;
  const int32_t x = left + pixel % kTileWidth;
  const int32_t within_slice = group * (N == 1 ? kPacks : N);
  const int64_t channel = slice * kGroups * kThreadChannels + within_slice;
  const auto channels = static_cast<int32_t>(map.channels - channel);
  int64_t block = channel;
  const int64_t lane = indexing.lanes.take(block);
  const T* first_box = gradient + (channels > 0 ? block * bins.block_elements() + lane : 0);

  const auto bin_columns = static_cast<uint32_t>(bins.width);
  const auto lanes = static_cast<uint32_t>(bins.lanes);

  Floats<N> sums[kPacks] = {};
  for_each_box(tables.forward, regions.boxes.count, tile, [&](int32_t box) {
    if (channels <= 0 || !contains(tables.forward.row_footprints[box], y) ||
        !contains(tables.forward.column_footprints[box], x)) {
      return;
    }
    const AxisTable rows = tables.adjoint.rows.of(box);
    const AxisTable columns = tables.adjoint.columns.of(box);
    const Span row_span = rows.span(y);
    const Span column_span = columns.span(x);
    const T* first_bin = first_box + box * indexing.box_step;
    for (int32_t i = row_span.begin; i < row_span.end; ++i) {
      const Tap row = rows.tap(i);
#pragma unroll 1
      for (int32_t j = column_span.begin; j < column_span.end; ++j) {
        const Tap column = columns.tap(j);
        const T* bin =
            advanced(first_bin, lanes, (row.index * bin_columns + column.index) * sizeof(T));
        if (channels > (kPacks - 1) * kChannelStep<N>) {
          add_bin(sums, row.weight * column.weight, bin, indexing.bins_step, INT32_MAX);
        } else {
          add_bin(sums, row.weight * column.weight, bin, indexing.bins_step, channels);
        }
      }
    }
  });

  const auto slots =
      static_cast<int32_t>(lesser<int64_t>(map.padded_channels() - channel, INT32_MAX));
  if (y >= map.height || x >= map.width || slots <= 0) return;
  T* target = output + (tile.image * map.blocks + block) * map.block_elements() +
              (y * map.width + x) * map.lanes + lane;
#pragma unroll
  for (int pack = 0; pack < kPacks; ++pack) {
    if (pack * kChannelStep<N> >= slots) break;
    const Pack<T, N> result = from_floats<T>(sums[pack]);
    store(target + pack * indexing.map_step,
          N == 1 ? result : without_padding(result, channels - pack * kChannelStep<N>));
  }
}

Tables take_tables(Arena& arena, const RoiAlignGrad& problem) {
  const AverageGeometry geometry{problem.sampling};
  const BoxTables forward = take_box_tables(arena, problem, geometry);
  const int64_t boxes = problem.boxes.count;
  return {forward,
          {geometry, take_axis_tables(arena, boxes, problem.map.height, forward.rows.capacity),
           take_axis_tables(arena, boxes, problem.map.width, forward.columns.capacity)}};
}

template <class T, int N>
DeviceError start_gathering(const RoiAlignGrad& problem, const Tables& tables,
                            const Launch& launch) {
  const Layout& map = problem.map;
  const int64_t columns = ceil_div<int64_t>(map.width, kTileWidth);
  const int64_t rows = ceil_div<int64_t>(map.height, kTileHeight);
  const int64_t slices = ceil_div(map.padded_channels(), int64_t{kGroups} * kThreadChannels);
  // A thread's packs are evenly spaced: they lie in one block, or whole blocks apart.
  const TileIndexing indexing{
      Divisor<int32_t>(columns),     Divisor<int32_t>(rows),
      Divisor<int32_t>(slices),      Divisor<int64_t>(map.lanes),
      problem.bins.image_elements(), static_cast<uint32_t>(problem.bins.offset(0, kChannelStep<N>)),
      map.offset(0, kChannelStep<N>)};
  return start(roi_align_grad<T, N>, {map.images * slices * rows * columns, kThreads}, launch,
               static_cast<const Regions&>(problem), tables, indexing,
               static_cast<const T*>(launch.inputs[0]), static_cast<T*>(launch.output));
}

}  // namespace

int64_t workspace_bytes(const RoiAlignGrad& problem, int32_t) {
  Arena arena;
  take_tables(arena, problem);
  return arena.bytes();
}

DeviceError run(const RoiAlignGrad& problem, const Launch& launch) {
  Arena arena(launch.workspace);
  const Tables tables = take_tables(arena, problem);
  if (const DeviceError error = start_tabulating(problem, tables.adjoint, tables.forward, launch)) {
    return error;
  }
  return with_float_type(problem.type, [&](auto element) {
    using T = decltype(element);
    return has_wide_lanes<T>(problem.map, launch)
               ? start_gathering<T, kWide<T>>(problem, tables, launch)
               : start_gathering<T, 1>(problem, tables, launch);
  });
}

}  // namespace sp::cuda
