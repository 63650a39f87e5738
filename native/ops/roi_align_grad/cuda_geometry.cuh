// The forward tables turned round: for each pixel, the bins that it went into.
#pragma once

#include <cstdint>

#include "ops/roi_common/cuda_tables.cuh"

namespace sp::cuda {

// Only the spans of pixels within a box's footprint are written.
struct AdjointGeometry {
  AverageGeometry forward;
  AxisTables rows;
  AxisTables columns;

  SP_DEVICE Span tabulate(const AxisTask& task) const {
    const Span footprint = forward.tabulate(task);
    __syncwarp();
    const AxisTable adjoint =
        task.axis == kRows ? rows.for_box(task.box) : columns.for_box(task.box);
    fill_table(adjoint, footprint, task.capacity, [&](int32_t pixel, auto visit) {
      for (int32_t bin = 0; bin < task.bins; ++bin) {
        const float weight = weight_in_bin(task.table, bin, pixel);
        if (weight != 0) visit(Tap{bin, weight});
      }
    });
    return footprint;
  }

 private:
  SP_DEVICE static float weight_in_bin(AxisTable table, int32_t bin, int32_t pixel) {
    Span candidates = table.spans[bin];
    while (!candidates.empty()) {
      const int32_t middle = (candidates.begin + candidates.end) / 2;
      const Tap tap = table.taps[middle];
      if (tap.index == pixel) return tap.weight;
      candidates =
          tap.index < pixel ? Span{middle + 1, candidates.end} : Span{candidates.begin, middle};
    }
    return 0;
  }
};

}  // namespace sp::cuda
