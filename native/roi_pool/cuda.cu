// ROI pool: the maximum over each bin's rectangle of pixels.
#include "regions/cuda_separable.cuh"
#include "roi_pool/problem.hpp"

namespace sp::cuda {
namespace {

// A bin's span holds its pixels themselves, so there are no taps to store.
struct BinGeometry {
  float scale;

  int32_t most_taps(int32_t, int32_t) const { return 0; }

  SP_DEVICE Span tabulate(const AxisTask& task) const {
    const BinnedAxis axis(scale, task.side, task.bins, task.is_faulty ? 0 : task.pixels);
    for (int32_t bin = threadIdx.x % kWarpSize; bin < task.bins; bin += kWarpSize) {
      task.table.spans[bin] = axis.pixels(bin);
    }
    return {axis.pixels(0).begin, axis.pixels(task.bins - 1).end};
  }
};

struct Maximum {
  static constexpr bool kStoresTaps = false;

  SP_DEVICE static Tap tap(AxisTable, int32_t pixel) { return {pixel, 1}; }

  template <class T, int N>
  SP_DEVICE static Pack<T, N> start(Span span) {
    return span.empty() ? filled<T, N>(0) : filled<T, N>(-INFINITY);
  }

  template <int N>
  SP_DEVICE static Floats<N> add(const Floats<N>& result, float, const Floats<N>& values) {
    return maximum(result, values);
  }

  template <class T, int N>
  SP_DEVICE static Pack<T, N> pool(BinTaps rows, BinTaps columns, const MapLanes<T, N>& map) {
    Pack<T, N> result = start<T, N>(rows.span.empty() ? rows.span : columns.span);
    for (int32_t y = rows.span.begin; y < rows.span.end; ++y) {
      const T* row = map.row(y);
#pragma unroll 2
      for (int32_t x = columns.span.begin; x < columns.span.end; ++x) {
        result = maximum(result, map.at(row, x));
      }
    }
    return result;
  }
};

}  // namespace

int64_t workspace_bytes(const RoiPool& problem, int32_t) {
  Arena arena;
  take_box_tables(arena, problem, BinGeometry{problem.scale});
  return arena.bytes();
}

DeviceError run(const RoiPool& problem, const Launch& launch) {
  Arena arena(launch.workspace);
  const BinGeometry geometry{problem.scale};
  const BoxTables tables = take_box_tables(arena, problem, geometry);
  if (const DeviceError error = start_tabulating(problem, geometry, tables, launch)) return error;
  return with_element_type(problem.type, [&](auto element) {
    return start_pooling<decltype(element), Maximum>(problem, tables, launch);
  });
}

}  // namespace sp::cuda
