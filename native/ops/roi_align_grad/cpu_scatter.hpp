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
template <class Width, class Row, class Offset>
SP_INLINE void scatter_in_float32(const float* blocks, Width width, int64_t count, int64_t step,
                                  List<Tap> taps, Row row, Offset offset) {
  for_each_batch(taps, [&](const Tap* batch, auto size, auto) SP_INLINE_LAMBDA {
    float* rows[size + 1];
    Floats weights[size + 1];
    for (int tap = 0; tap < size; ++tap) {
      rows[tap] = row(batch[tap].index);
      weights[tap] = broadcast<Floats>(batch[tap].weight);
    }
    for (int64_t index = 0; index < count; ++index) {
      const int64_t column = offset(index);
      for_each_vector(width, [&](int64_t lane) SP_INLINE_LAMBDA {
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
SP_INLINE void scatter_in_float64(const Real* blocks, int32_t width, int64_t count, int64_t step,
                                  List<Tap> taps, Row row, Offset offset) {
  for (const Tap tap : taps) {
    for (int64_t index = 0; index < count; ++index) {
      double* __restrict const sums = row(tap.index) + offset(index);
      for (int lane = 0; lane < width; ++lane) {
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

// Leaves out the first and last rows of bins where they add nothing to the band.
inline Span bins_reaching(Span band, const AxisTaps& axis, Span bins) {
  if (axis.footprint.begin >= band.begin && axis.footprint.end <= band.end) return bins;
  const auto misses = [&](int32_t bin) { return taps_inside(band, axis.for_bin(bin)).count == 0; };
  while (!bins.empty() && misses(bins.begin)) ++bins.begin;
  while (!bins.empty() && misses(bins.end - 1)) --bins.end;
  return bins;
}

// Adds the blocks of the bins in `rows` to the band. `lines` has a block for each of those rows and
// each listed column.
template <class Real, class Width>
void scatter_bins(const float* bins, Width width, const Stencil stencil, Span rows,
                  int32_t bin_columns, Real* lines, const Band<Real> band,
                  Prefetcher<Use::once> prefetcher) {
  const List<int32_t> columns = stencil.column_pixels;
  const int64_t line_step = int64_t{columns.count} * width;
  memset(lines, 0, rows.size() * line_step * sizeof(Real));
  for (int32_t column = 0; column < bin_columns; ++column) {
    scatter<Real>(
        bins + column * int64_t{width}, width, rows.size(), int64_t{bin_columns} * width,
        stencil.columns.for_bin(column), [&](int64_t listed) { return lines + listed * width; },
        [&](int64_t row) { return row * line_step; });
    prefetcher.advance();
  }
  for (int32_t row = 0; row < rows.size(); ++row) {
    scatter<Real>(
        lines + row * line_step, width, columns.count, width,
        taps_inside(band.rows, stencil.rows.for_bin(rows.begin + row)),
        [&](int32_t y) { return band.row(y); },
        [&](int64_t listed) { return int64_t{columns.items[listed]} * width; });
    prefetcher.advance();
  }
}

}  // namespace sp::SP_TARGET
