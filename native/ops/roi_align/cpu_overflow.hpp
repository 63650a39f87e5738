// A float32 sum of values near the end of its range can overflow, though their mean cannot. After
// an overflow, each result that is not finite is worked out again in float64.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/backend.hpp"
#include "ops/roi_align/problem.hpp"

namespace sp::SP_TARGET {

// One channel of one box.
struct Float64Bins {
  const Layout& map;
  const float* channel;
  SampledAxis rows;
  SampledAxis columns;

  double average(int32_t row, int32_t column) const {
    double sum = 0;
    rows.for_each_tap(rows.samples(row), [&](Tap y) {
      columns.for_each_tap(columns.samples(column), [&](Tap x) {
        sum += term(double{y.weight} * x.weight, y.index, x.index);
      });
    });
    return sum;
  }

  double largest_sample(int32_t row, int32_t column) const {
    const BinSamples down = rows.samples(row);
    const BinSamples across = columns.samples(column);
    double largest = down.has_outside || across.has_outside ? 0.0 : -HUGE_VAL;
    for (int32_t i = 0; i < down.count; ++i) {
      for (int32_t j = 0; j < across.count; ++j) {
        const double value = interpolate(rows.sample(down, i), columns.sample(across, j));
        if (std::isnan(value)) return value;
        largest = max(largest, value);
      }
    }
    return largest;
  }

 private:
  double interpolate(Sample y, Sample x) const {
    const auto along_row = [&](double weight, int32_t row) {
      return term(weight * (1 - x.weight), row, x.low) + term(weight * x.weight, row, x.low + 1);
    };
    return along_row(1 - y.weight, y.low) + along_row(y.weight, y.low + 1);
  }

  // A pixel with no weight need not exist.
  double term(double weight, int64_t y, int64_t x) const {
    return weight == 0 ? 0 : weight * channel[(y * map.width + x) * map.lanes];
  }
};

inline void repair_overflows(const RoiAlign& problem, const Launch& launch) {
  const Layout& map = problem.map;
  const Layout& out = problem.bins;
  const auto height = static_cast<int32_t>(out.height);
  const auto width = static_cast<int32_t>(out.width);
  for (int32_t index = 0; index < problem.boxes.count; ++index) {
    const Box box = problem.boxes.read(launch.inputs[1], launch.inputs[2], index);
    if (box.faults != 0) continue;
    for (int64_t channel = 0; channel < map.channels; ++channel) {
      const Float64Bins bins{
          map,
          static_cast<const float*>(launch.inputs[0]) + map.offset(box.image, channel),
          {problem.sampling, box.rows, height, static_cast<int32_t>(map.height)},
          {problem.sampling, box.columns, width, static_cast<int32_t>(map.width)}};
      float* const results = static_cast<float*>(launch.outputs[0]) + out.offset(index, channel);
      for (int32_t bin = 0; bin < height * width; ++bin) {
        float& result = results[bin * out.lanes];
        if (std::isfinite(result)) continue;
        result = narrowed_mean(problem.reduction == Reduction::average
                                   ? bins.average(bin / width, bin % width)
                                   : bins.largest_sample(bin / width, bin % width));
      }
    }
  }
}

}  // namespace sp::SP_TARGET
