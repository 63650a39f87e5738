// ROIAlign. The average is a weighted sum over merged taps; the maxima need each sample.
#include "ops/roi_align/cuda_average.cuh"
#include "ops/roi_align/problem.hpp"
#include "ops/roi_common/cuda_separable.cuh"

namespace sp::cuda {
namespace {

// A tap for each sample: its lower pixel, and the weight of the next.
struct SampleGeometry {
  static constexpr int32_t kOutside = -1;  // one such tap stands for all of a bin's outside samples
  Sampling sampling;

  int32_t max_taps(int32_t bins, int32_t pixels) const {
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
        visit(Tap{sample.low, min(static_cast<float>(sample.weight), 1 - 0x1p-24F)});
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
    const Floats<N> result =
        largest(rows, columns, [&](Tap row, Tap column) { return sample(row, column, map); });
    if constexpr (kReduction == Reduction::max_corner) {
      return from_floats<T>(result);
    } else {
      return from_floats<T>(without_overflow<T>(result, [&](int lane) {
        const auto in_float64 = [&](Tap row, Tap column) {
          double sum = 0;
          for_each_corner(row, column, map, [&](double weight, const Floats<N>& values) {
            sum += weight * values.words[lane];
          });
          return Floats<1>{{narrowed_mean(sum)}};
        };
        return largest(rows, columns, in_float64).words[0];
      }));
    }
  }

 private:
  template <class Sample>
  SP_DEVICE static auto largest(BinTaps rows, BinTaps columns, Sample sample) {
    using Values = decltype(sample(Tap{}, Tap{}));
    Values result = filled<float, Values::kWords>(-INFINITY);
    for (int32_t i = rows.span.begin; i < rows.span.end; ++i) {
      for (int32_t j = columns.span.begin; j < columns.span.end; ++j) {
        const Tap row = rows.table.tap(i);
        const Tap column = columns.table.tap(j);
        const bool is_outside =
            row.index == SampleGeometry::kOutside || column.index == SampleGeometry::kOutside;
        result = maximum(result, is_outside ? Values{} : sample(row, column));
      }
    }
    return result;
  }

  // Calls visit(weight, values) for each pixel around a sample.
  template <class T, int N, class Visitor>
  SP_DEVICE static void for_each_corner(Tap row, Tap column, const MapLanes<T, N>& map,
                                        Visitor visit) {
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const int down = corner / 2;
      const int right = corner % 2;
      const float weight =
          (down ? row.weight : 1 - row.weight) * (right ? column.weight : 1 - column.weight);
      Floats<N> values{};
      if (weight != 0) values = to_floats(map.at(map.row(row.index + down), column.index + right));
      visit(weight, values);
    }
  }

  template <class T, int N>
  SP_DEVICE static Floats<N> sample(Tap row, Tap column, const MapLanes<T, N>& map) {
    Floats<N> result = filled<float, N>(kReduction == Reduction::max_sample ? 0 : -INFINITY);
    for_each_corner(row, column, map, [&](float weight, const Floats<N>& values) {
      result = kReduction == Reduction::max_sample
                   ? add_scaled(result, weight, values)
                   : maximum(result, add_scaled(Floats<N>{}, weight, values));
    });
    return result;
  }
};

template <class T>
DeviceError start_reduction(const RoiAlign& problem, const Launch& launch) {
  const SampleGeometry samples{problem.sampling};
  switch (problem.reduction) {
    case Reduction::max_corner:
      return pool_in_batches<T>(problem, samples, launch,
                                start_direct<T, LargestSample<Reduction::max_corner>>);
    case Reduction::max_sample:
      return pool_in_batches<T>(problem, samples, launch,
                                start_direct<T, LargestSample<Reduction::max_sample>>);
    default:
      return pool_in_batches<T>(problem, AverageGeometry{problem.sampling}, launch,
                                start_pooling<T, Average>);
  }
}

}  // namespace

int64_t workspace_bytes(const RoiAlign& problem, int32_t) {
  return problem.reduction == Reduction::average
             ? forward_batches(problem, AverageGeometry{problem.sampling}).table_bytes()
             : forward_batches(problem, SampleGeometry{problem.sampling}).table_bytes();
}

template <>
int32_t tactic_count<RoiAlign>() {
  return count_of(kRegionTactics);
}

DeviceError run(const RoiAlign& problem, const Launch& launch) {
  return with_type<float, __half>(problem.type, [&](auto element) {
    return start_reduction<decltype(element)>(problem, launch);
  });
}

}  // namespace sp::cuda
