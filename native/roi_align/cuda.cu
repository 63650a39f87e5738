// ROIAlign. The average is a weighted sum over merged taps; the maxima need each sample.
#include "regions/cuda_separable.cuh"
#include "roi_align/problem.hpp"

namespace sp::cuda {
namespace {

struct Average {
  static constexpr bool kStoresTaps = true;

  SP_DEVICE static Tap tap(AxisTable table, int32_t number) { return table.tap(number); }

  template <class T, int N>
  SP_DEVICE static Pack<T, N> start(Span) {
    return {};
  }

  template <int N>
  SP_DEVICE static Floats<N> add(const Floats<N>& sum, float weight, const Floats<N>& values) {
    return add_scaled(sum, weight, values);
  }

  template <class T, int N>
  SP_DEVICE static Pack<T, N> pool(BinTaps rows, BinTaps columns, const MapLanes<T, N>& map) {
    Floats<N> sum{};
    for (int32_t i = rows.span.begin; i < rows.span.end; ++i) {
      const Tap row = rows.table.tap(i);
      const T* pixels = map.row(row.index);
#pragma unroll 2
      for (int32_t j = columns.span.begin; j < columns.span.end; ++j) {
        const Tap column = columns.table.tap(j);
        sum = add_scaled(sum, row.weight * column.weight, to_floats(map.at(pixels, column.index)));
      }
    }
    return from_floats<T>(sum);
  }
};

// A tap for each sample: its lower pixel, and the weight of the next.
struct SampleGeometry {
  static constexpr int32_t kOutside = -1;  // one such tap stands for all of a bin's outside samples
  Sampling sampling;

  int32_t most_taps(int32_t bins, int32_t pixels) const {
    return sampling.ratio > 0 ? bins * sampling.ratio : 2 * (bins + pixels) + 8;
  }

  SP_DEVICE Span tabulate(const AxisTask& task) const {
    const SampledAxis axis(sampling, task.side, task.bins, task.pixels);
    fill_table(task.table, {0, task.bins}, task.capacity, [&](int32_t bin, auto visit) {
      if (task.is_faulty) return;
      const BinSamples samples = axis.samples(bin);
      if (samples.has_outside) visit(Tap{kOutside, 0});
      for (int32_t index = 0; index < samples.count; ++index) {
        const Sample sample = axis.sample(samples, index);
        // Rounding up to 1 would take the lower pixel's weight to zero.
        visit(Tap{sample.low, lesser(static_cast<float>(sample.weight), 1 - 0x1p-24F)});
      }
    });
    return {0, task.pixels};
  }
};

template <Reduction kReduction>
struct LargestSample {
  template <class T, int N>
  SP_DEVICE static Pack<T, N> pool(BinTaps rows, BinTaps columns, const MapLanes<T, N>& map) {
    if (rows.span.empty() || columns.span.empty()) return {};
    Floats<N> largest = filled<float, N>(-INFINITY);
    for (int32_t i = rows.span.begin; i < rows.span.end; ++i) {
      for (int32_t j = columns.span.begin; j < columns.span.end; ++j) {
        largest = maximum(largest, sample(rows.table.tap(i), columns.table.tap(j), map));
      }
    }
    return from_floats<T>(largest);
  }

 private:
  template <class T, int N>
  SP_DEVICE static Floats<N> sample(Tap row, Tap column, const MapLanes<T, N>& map) {
    if (row.index == SampleGeometry::kOutside || column.index == SampleGeometry::kOutside)
      return {};
    Floats<N> result = filled<float, N>(kReduction == Reduction::max_sample ? 0 : -INFINITY);
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const int down = corner / 2;
      const int right = corner % 2;
      const float weight =
          (down ? row.weight : 1 - row.weight) * (right ? column.weight : 1 - column.weight);
      Floats<N> values{};
      if (weight != 0) values = to_floats(map.at(map.row(row.index + down), column.index + right));
      result = kReduction == Reduction::max_sample
                   ? add_scaled(result, weight, values)
                   : maximum(result, add_scaled(Floats<N>{}, weight, values));
    }
    return result;
  }
};

template <class Visit>
auto with_geometry(const RoiAlign& problem, Visit visit) {
  return problem.reduction == Reduction::average ? visit(AverageGeometry{problem.sampling})
                                                 : visit(SampleGeometry{problem.sampling});
}

template <class T>
DeviceError start_reduction(const RoiAlign& problem, const BoxTables& tables,
                            const Launch& launch) {
  switch (problem.reduction) {
    case Reduction::max_corner:
      return start_direct<T, LargestSample<Reduction::max_corner>>(problem, tables, launch);
    case Reduction::max_sample:
      return start_direct<T, LargestSample<Reduction::max_sample>>(problem, tables, launch);
    default:
      return start_pooling<T, Average>(problem, tables, launch);
  }
}

}  // namespace

int64_t workspace_bytes(const RoiAlign& problem, int32_t) {
  Arena arena;
  with_geometry(problem, [&](auto geometry) { return take_box_tables(arena, problem, geometry); });
  return arena.bytes();
}

DeviceError run(const RoiAlign& problem, const Launch& launch) {
  return with_geometry(problem, [&](auto geometry) {
    Arena arena(launch.workspace);
    const BoxTables tables = take_box_tables(arena, problem, geometry);
    if (const DeviceError error = start_tabulating(problem, geometry, tables, launch)) return error;
    return with_float_type(problem.type, [&](auto element) {
      return start_reduction<decltype(element)>(problem, tables, launch);
    });
  });
}

}  // namespace sp::cuda
