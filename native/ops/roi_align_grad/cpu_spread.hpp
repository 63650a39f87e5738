// The adjoint of SeparableReduction: spreads bins across the box's columns, then down its rows.
#pragma once

#include <cstdint>
#include <cstring>

#include "cpu/prefetcher.hpp"
#include "ops/roi_common/cpu_cells.hpp"
#include "ops/roi_common/cpu_stencils.hpp"

namespace sp::SP_TARGET {

// The sums for some rows of the map, as cells.
template <class Real>
struct Band {
  Span rows;
  int64_t row_step;
  Real* cells;

  Real* row(int32_t y) const { return cells + (y - rows.begin) * row_step; }
};

// Adds each of `count` cells, `step` apart, to every row that a tap names, times the tap's weight.
template <class Row, class Offset>
SP_INLINE void spread_in_float32(const float* cells, int64_t count, int64_t step, List<Tap> taps,
                                 Row row, Offset offset) {
  for_each_batch(taps, [&](const Tap* batch, auto size, auto) SP_INLINE_LAMBDA {
    float* rows[size + 1];
    Floats weights[size + 1];
    for (int tap = 0; tap < size; ++tap) {
      rows[tap] = row(batch[tap].index);
      weights[tap] = broadcast<Floats>(batch[tap].weight);
    }
    for (int64_t index = 0; index < count; ++index) {
      const int64_t column = offset(index);
      for_each_vector(kCellLanes, [&](int64_t lane) SP_INLINE_LAMBDA {
        const Floats value = load<Floats>(cells + index * step + lane);
        for (int tap = 0; tap < size; ++tap) {
          float* const sum = rows[tap] + column + lane;
          store(sum, multiply_add(value, weights[tap], load<Floats>(sum)));
        }
      });
    }
  });
}

// The same, onto float64 rows.
template <class Cell, class Row, class Offset>
SP_INLINE void spread_in_float64(const Cell* cells, int64_t count, int64_t step, List<Tap> taps,
                                 Row row, Offset offset) {
  for (const Tap tap : taps) {
    for (int64_t index = 0; index < count; ++index) {
      double* __restrict const sums = row(tap.index) + offset(index);
      for (int lane = 0; lane < kCellLanes; ++lane) {
        sums[lane] += double{tap.weight} * cells[index * step + lane];
      }
    }
  }
}

template <class Real, class... Arguments>
SP_INLINE void spread(Arguments... arguments) {
  if constexpr (std::is_same_v<Real, float>) {
    spread_in_float32(arguments...);
  } else {
    spread_in_float64(arguments...);
  }
}

// The taps rise, so those inside the band are consecutive.
inline List<Tap> taps_inside(Span rows, List<Tap> taps) {
  while (taps.count > 0 && taps[0].index < rows.begin) taps = taps.after(1);
  while (taps.count > 0 && taps[taps.count - 1].index >= rows.end) --taps.count;
  return taps;
}

// Adds the cells of the bins in `rows` to the band. `lines` has a cell for each of those rows and
// each listed column.
template <class Real>
void spread_bins(const float* bins, const Stencil stencil, Span rows, int32_t bin_columns,
                 Real* lines, const Band<Real> band, Prefetcher& prefetcher) {
  const List<int32_t> columns = stencil.column_pixels;
  const int64_t line_step = int64_t{columns.count} * kCellLanes;
  memset(lines, 0, rows.size() * line_step * sizeof(Real));
  for (int32_t column = 0; column < bin_columns; ++column) {
    spread<Real>(
        bins + column * int64_t{kCellLanes}, rows.size(), int64_t{bin_columns} * kCellLanes,
        stencil.columns.of(column), [&](int64_t listed) { return lines + listed * kCellLanes; },
        [&](int64_t row) { return row * line_step; });
    prefetcher.advance();
  }
  for (int32_t row = 0; row < rows.size(); ++row) {
    spread<Real>(
        lines + row * line_step, columns.count, kCellLanes,
        taps_inside(band.rows, stencil.rows.of(rows.begin + row)),
        [&](int32_t y) { return band.row(y); },
        [&](int64_t listed) { return int64_t{columns.items[listed]} * kCellLanes; });
    prefetcher.advance();
  }
}

}  // namespace sp::SP_TARGET
