// The adjoint of SeparableReduction: spreads bins across the box's columns, then down its rows.
#pragma once

#include <cstdint>
#include <cstring>

#include "cpu/prefetcher.hpp"
#include "ops/roi_common/cpu_channel_blocks.hpp"
#include "ops/roi_common/cpu_stencils.hpp"

namespace sp::SP_TARGET {

// The sums for some rows of the map, as blocks.
template <class Real>
struct Band {
  Span rows;
  int64_t row_step;
  Real* blocks;

  Real* row(int32_t y) const { return blocks + (y - rows.begin) * row_step; }
};

// Adds each of `count` blocks, `step` apart, to every row that a tap names, times the tap's weight.
template <class Row, class Offset>
SP_INLINE void scatter_in_float32(const float* blocks, int64_t count, int64_t step, List<Tap> taps,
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
      for_each_vector(kBlockLanes, [&](int64_t lane) SP_INLINE_LAMBDA {
        const Floats value = load<Floats>(blocks + index * step + lane);
        for (int tap = 0; tap < size; ++tap) {
          float* const sum = rows[tap] + column + lane;
          store(sum, multiply_add(value, weights[tap], load<Floats>(sum)));
        }
      });
    }
  });
}

// The same, onto float64 rows.
template <class Real, class Row, class Offset>
SP_INLINE void scatter_in_float64(const Real* blocks, int64_t count, int64_t step, List<Tap> taps,
                                  Row row, Offset offset) {
  for (const Tap tap : taps) {
    for (int64_t index = 0; index < count; ++index) {
      double* __restrict const sums = row(tap.index) + offset(index);
      for (int lane = 0; lane < kBlockLanes; ++lane) {
        sums[lane] += double{tap.weight} * blocks[index * step + lane];
      }
    }
  }
}

template <class Real, class... Arguments>
SP_INLINE void scatter(Arguments... arguments) {
  if constexpr (std::is_same_v<Real, float>) {
    scatter_in_float32(arguments...);
  } else {
    scatter_in_float64(arguments...);
  }
}

// The taps rise, so those inside the band are consecutive.
inline List<Tap> taps_inside(Span rows, List<Tap> taps) {
  while (taps.count > 0 && taps[0].index < rows.begin) taps = taps.after(1);
  while (taps.count > 0 && taps[taps.count - 1].index >= rows.end) --taps.count;
  return taps;
}

// Adds the blocks of the bins in `rows` to the band. `lines` has a block for each of those rows and
// each listed column.
template <class Real>
void scatter_bins(const float* bins, const Stencil stencil, Span rows, int32_t bin_columns,
                  Real* lines, const Band<Real> band, Prefetcher& prefetcher) {
  const List<int32_t> columns = stencil.column_pixels;
  const int64_t line_step = int64_t{columns.count} * kBlockLanes;
  memset(lines, 0, rows.size() * line_step * sizeof(Real));
  for (int32_t column = 0; column < bin_columns; ++column) {
    scatter<Real>(
        bins + column * int64_t{kBlockLanes}, rows.size(), int64_t{bin_columns} * kBlockLanes,
        stencil.columns.for_bin(column),
        [&](int64_t listed) { return lines + listed * kBlockLanes; },
        [&](int64_t row) { return row * line_step; });
    prefetcher.advance();
  }
  for (int32_t row = 0; row < rows.size(); ++row) {
    scatter<Real>(
        lines + row * line_step, columns.count, kBlockLanes,
        taps_inside(band.rows, stencil.rows.for_bin(rows.begin + row)),
        [&](int32_t y) { return band.row(y); },
        [&](int64_t listed) { return int64_t{columns.items[listed]} * kBlockLanes; });
    prefetcher.advance();
  }
}

}  // namespace sp::SP_TARGET
