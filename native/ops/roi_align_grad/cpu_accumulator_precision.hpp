// Finds the images in which so many bins reach one pixel that float32 sums would not do.
#pragma once

#include <cstdint>

#include "cpu/tasks.hpp"
#include "ops/roi_align_grad/problem.hpp"
#include "ops/roi_common/cpu_box_order.hpp"

namespace sp::SP_TARGET {

// A term is added across its row of bins, and then the pixel adds each row of each box. Those rows
// are counted on a coarse grid, so the answer errs towards yes. It depends on the boxes alone.
__attribute__((noinline)) inline bool needs_float64(const RoiAlignGrad& problem,
                                                    const Launch& launch, List<SortedBox> sorted) {
  constexpr int32_t kSide = 16;
  const auto bin_rows = static_cast<int32_t>(problem.bins.height);
  const auto bin_columns = static_cast<int32_t>(problem.bins.width);
  const int32_t max_rows = kLongestFloat32Chain - bin_columns;
  if (int64_t{sorted.count} * bin_rows <= max_rows) return false;

  const auto height = static_cast<int32_t>(problem.map.height);
  const auto width = static_cast<int32_t>(problem.map.width);
  const auto on_grid = [](Span span, int32_t pixels) {
    return Span{span.begin * kSide / pixels, ceil_div(span.end * kSide, pixels)};
  };
  int16_t counts[kSide][kSide] = {};
  for (const SortedBox& entry : sorted) {
    const Box box = problem.boxes.read(launch.inputs[1], launch.inputs[2], entry.box);
    const SampledAxis rows(problem.sampling, box.rows, bin_rows, height);
    const SampledAxis columns(problem.sampling, box.columns, bin_columns, width);
    const Span down = on_grid(rows.reach(), height);
    const Span across = on_grid(columns.reach(), width);
    const int32_t added = rows.max_bins_on_a_pixel(bin_rows);
    for (int32_t y = down.begin; y < down.end; ++y) {
      for (int32_t x = across.begin; x < across.end; ++x) {
        counts[y][x] = static_cast<int16_t>(counts[y][x] + added);
        if (counts[y][x] > max_rows) return true;
      }
    }
  }
  return false;
}

}  // namespace sp::SP_TARGET
