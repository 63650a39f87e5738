// Reduces bins in two passes: down each bin's rows for every column of the box, then across.
// The number of taps varies from bin to bin, so it is chosen outside the loop that does the work.
//
// An Operation has a Vector type, and start(value, weight) and add(result, value, weight). One on
// Floats is the weighted sum, and long runs of its taps are added in float64 instead.
#pragma once

#include <cstdint>

#include "ops/roi_common/cpu_stencils.hpp"
#include "ops/roi_common/cpu_views.hpp"

namespace sp::SP_TARGET {

template <class Operation>
class SeparableReduction {
 public:
  using Vector = typename Operation::Vector;
  using Lane = LaneOf<Vector>;

  // Writes the blocks of the bins in `rows`. `lines` has a block for each row and listed column.
  // step() is called every few dozen reads, for the caller to move memory meanwhile.
  template <class View, class Step>
  __attribute__((noinline)) static void reduce(const View map, const Stencil stencil, Span rows,
                                               int32_t bin_columns, Lane* lines, Lane* bins,
                                               Step step) {
    const List<int32_t> columns = stencil.column_pixels;
    const int64_t line_step = int64_t{columns.count} * map.width;
    for (int32_t row = 0; row < rows.size() && columns.count > 0; ++row) {
      const auto offset = [&](int64_t index) {
        return int64_t{columns.items[index]} * map.pixel_step;
      };
      combine(map, stencil.rows.for_bin(rows.begin + row), columns.count, offset,
              lines + row * line_step, map.width);
      step();
    }
    const DirectView<Vector, Lane, decltype(map.width)> transposed = {lines, map.width, line_step,
                                                                      map.width};
    for (int32_t column = 0; column < bin_columns; ++column) {
      const auto offset = [&](int64_t index) { return index * line_step; };
      combine(transposed, stencil.columns.for_bin(column), rows.size(), offset,
              bins + column * map.width, int64_t{bin_columns} * map.width);
      step();
    }
  }

 private:
  // Reduces the view's rows that `taps` names to one row of `count` blocks, `step` apart.
  template <class View, class Offset>
  SP_INLINE static void combine(const View& view, List<Tap> taps, int64_t count, Offset offset,
                                Lane* blocks, int64_t step) {
    if constexpr (std::is_same_v<Vector, Floats>) {
      if (__builtin_expect(taps.count > kMaxFloat32Taps, 0)) {
        for (int64_t index = 0; index < count; ++index) {
          sum_in_float64(view, taps, offset(index), blocks + index * step);
        }
        return;
      }
    }
    for_each_batch(taps, [&](const Tap* batch, auto size, auto is_first) SP_INLINE_LAMBDA {
      decltype(view.data) rows[size + 1];
      Floats weights[size + 1];
      for (int tap = 0; tap < size; ++tap) {
        rows[tap] = view.row(batch[tap].index);
        weights[tap] = broadcast<Floats>(batch[tap].weight);
      }
      for (int64_t index = 0; index < count; ++index) {
        const int64_t column = offset(index);
        Lane* const block = blocks + index * step;
        for_each_vector(view.width, [&](int64_t lane) SP_INLINE_LAMBDA {
          Vector result = is_first ? Vector{} : load<Vector>(block + lane);
          for (int tap = 0; tap < size; ++tap) {
            const Vector value = view.read(rows[tap] + column, lane);
            result = is_first && tap == 0 ? Operation::start(value, weights[tap])
                                          : Operation::add(result, value, weights[tap]);
          }
          store(block + lane, result);
        });
      }
    });
  }

  template <class View>
  __attribute__((noinline)) static void sum_in_float64(const View view, List<Tap> taps,
                                                       int64_t column, float* block) {
    for (int32_t start = 0; start < view.width; start += kBlockLanes) {
      double sums[kBlockLanes] = {};
      for (const Tap tap : taps) {
        float values[kBlockLanes];
        for (int part = 0; part < kBlockLanes; part += kLanes) {
          store(values + part, view.read(view.row(tap.index) + column, start + part));
        }
        for (int lane = 0; lane < kBlockLanes; ++lane)
          sums[lane] += double{tap.weight} * values[lane];
      }
      for (int lane = 0; lane < kBlockLanes; ++lane)
        block[start + lane] = static_cast<float>(sums[lane]);
    }
  }
};

}  // namespace sp::SP_TARGET
