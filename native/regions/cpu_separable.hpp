// Reduces bins in two passes: down each bin's rows for every column of the box, then across.
// The number of taps varies from bin to bin, so it is chosen outside the loop that does the work.
//
// An Operation has a Vector type, and start(value, weight) and add(result, value, weight).
#pragma once

#include <cstdint>

#include "cpu/specialize.hpp"
#include "regions/cpu_stencils.hpp"
#include "regions/cpu_views.hpp"

namespace sp::SP_TARGET {

template <class Operation>
class SeparableReduction {
 public:
  using Vector = typename Operation::Vector;
  using Lane = LaneOf<Vector>;

  // Writes the cells of the bins in `rows`. `lines` has a cell for each row and listed column.
  template <class View>
  static void reduce(const View& map, const Stencil& stencil, Span rows, int32_t bin_columns,
                     Lane* lines, Lane* bins) {
    const int32_t* const columns = stencil.column_pixels.items;
    const int64_t line_step = int64_t{stencil.column_pixels.count} * map.width;
    const auto pixel_step = map.pixel_step;
    for (int32_t row = 0; row < rows.size(); ++row) {
      combine(
          map, stencil.rows.of(rows.begin + row), stencil.column_pixels.count,
          [=](int32_t index) { return int64_t{columns[index]} * pixel_step; },
          lines + row * line_step, map.width);
    }
    const DirectView<Vector, Lane, std::remove_const_t<decltype(map.width)>> transposed = {
        lines, 0, map.width, line_step, map.width};
    for (int32_t column = 0; column < bin_columns; ++column) {
      combine(
          transposed, stencil.columns.of(column), rows.size(),
          [=](int32_t index) { return index * line_step; }, bins + column * map.width,
          int64_t{bin_columns} * map.width);
    }
  }

 private:
  static constexpr int kBatch = 6;  // taps whose weights and addresses fit in registers

  // Reduces the view's rows that `taps` names to one row of `count` cells, `step` apart.
  template <class View, class Offset>
  SP_INLINE static void combine(const View& view, List<Tap> taps, int32_t count, Offset offset,
                                Lane* cells, int64_t step) {
    if (count == 0) return;
    const int32_t first_batch = taps.count <= kBatch ? taps.count : (taps.count - 1) % kBatch + 1;
    with_constant<kBatch, 0>(first_batch, [&](auto size) SP_INLINE_LAMBDA {
      combine_batch<size, false>(view, taps.items, count, offset, cells, step);
    });
    for (int32_t done = first_batch; done < taps.count; done += kBatch) {
      combine_batch<kBatch, true>(view, taps.items + done, count, offset, cells, step);
    }
  }

  template <int kTaps, bool kContinues, class View, class Offset>
  SP_INLINE static void combine_batch(const View view, const Tap* taps, int32_t count,
                                      Offset offset, Lane* cells, int64_t step) {
    int64_t rows[kBatch];
    Floats weights[kBatch];
    for (int tap = 0; tap < kTaps; ++tap) {
      rows[tap] = view.origin + taps[tap].index * view.row_step;
      weights[tap] = broadcast<Floats>(taps[tap].weight);
    }
    for (int32_t index = 0; index < count; ++index, cells += step) {
      const int64_t column = offset(index);
      for (int32_t start = 0; start < view.width; start += kCellLanes) {
        for (int32_t part = 0; part < kCellLanes; part += kLanes) {
          const int32_t lane = start + part;
          Vector result = kContinues ? load<Vector>(cells + lane) : Vector{};
          for (int tap = 0; tap < kTaps; ++tap) {
            const Vector value = view.read(view.data + (rows[tap] + column), lane);
            result = tap == 0 && !kContinues ? Operation::start(value, weights[tap])
                                             : Operation::add(result, value, weights[tap]);
          }
          store(cells + lane, result);
        }
      }
    }
  }
};

}  // namespace sp::SP_TARGET
