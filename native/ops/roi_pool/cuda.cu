// ROI pool: the maximum over each bin's rectangle of pixels.
#include "ops/roi_common/cuda_separable.cuh"
#include "ops/roi_pool/problem.hpp"

namespace sp::cuda {
namespace {

// A bin's span holds its pixels themselves, so there are no taps to store.
struct BinGeometry {
  float scale;

  int32_t max_taps(int32_t, int32_t) const { return 0; }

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

  template <class T, int N>
  SP_DEVICE static Pack<T, N> start(Span span) {
    return span.empty() ? filled<T, N>(0) : filled<T, N>(-INFINITY);
  }

  template <int N, class Read>
  SP_DEVICE static Floats<N> reduce(BinTaps pixels, Read read) {
    Floats<N> result = start<float, N>(pixels.span);
#pragma unroll 1
    for (int32_t pixel = pixels.span.begin; pixel < pixels.span.end; ++pixel) {
      result = maximum(result, read(pixel, Tap{pixel, 1}));
    }
    return result;
  }

  template <class T, int N, class Read>
  SP_DEVICE static Floats<N> finish(const Floats<N>& result, BinTaps, BinTaps, Read) {
    return result;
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
  return forward_batches(problem, BinGeometry{problem.scale}).table_bytes();
}

template <>
int32_t tactic_count<RoiPool>() {
  return count_of(kRegionTactics);
}

DeviceError run(const RoiPool& problem, const Launch& launch) {
  return with_type<float, __half, int8_t>(problem.type, [&](auto element) {
    using T = decltype(element);
    return pool_in_batches<T>(problem, BinGeometry{problem.scale}, launch,
                              start_pooling<T, Maximum>);
  });
}

}  // namespace sp::cuda
