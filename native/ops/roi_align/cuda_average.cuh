// The average of a bin: a weighted sum over its merged taps, one axis at a time. Sums are float32,
// unless an axis has many taps or the result is not finite, which an overflow may have caused.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/roi_common/cuda_direct.cuh"

namespace sp::cuda {

template <int N>
struct Doubles {
  double words[N];
};

template <int N>
SP_DEVICE Doubles<N> add_scaled(Doubles<N> sum, double weight, const Floats<N>& values) {
#pragma unroll
  for (int i = 0; i < N; ++i) sum.words[i] = fma(weight, double{values.words[i]}, sum.words[i]);
  return sum;
}

// Adds read(number, tap), times `scale` and the tap's weight, for each tap.
template <int kUnrolled = 1, class Sum, class Real, class Read>
SP_DEVICE Sum add_taps(Sum sum, Real scale, BinTaps taps, Read read) {
#pragma unroll kUnrolled
  for (int32_t number = taps.span.begin; number < taps.span.end; ++number) {
    const Tap tap = taps.table.tap(number);
    sum = add_scaled(sum, scale * tap.weight, read(number, tap));
  }
  return sum;
}

template <int N>
SP_DEVICE Floats<N> narrowed(const Doubles<N>& means) {
  Floats<N> result;
#pragma unroll
  for (int i = 0; i < N; ++i) result.words[i] = narrowed_mean(means.words[i]);
  return result;
}

// Replaces each lane that is not finite by in_float64(lane). One lane at a time, so that this rare
// work takes few registers. Only sums of float32 values can overflow.
template <class T, int N, class InFloat64>
SP_DEVICE Floats<N> without_overflow(Floats<N> result, [[maybe_unused]] InFloat64 in_float64) {
  if constexpr (std::is_same_v<T, float>) {
    bool is_valid = true;
#pragma unroll
    for (const float value : result.words) is_valid &= is_finite(value);
    if (is_valid) return result;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      if (!is_finite(result.words[lane])) result.words[lane] = in_float64(lane);
    }
  }
  return result;
}

struct Average {
  static constexpr bool kStoresTaps = true;

  template <int N, class Read>
  SP_DEVICE static Floats<N> reduce(BinTaps taps, Read read) {
    return is_long(taps) ? narrowed(add_taps(Doubles<N>{}, 1.0, taps, read))
                         : add_taps(Floats<N>{}, 1.0F, taps, read);
  }

  template <class T, int N, class Read>
  SP_DEVICE static Floats<N> finish(const Floats<N>& result, BinTaps rows, BinTaps columns,
                                    Read read) {
    return without_overflow<T>(result, [&](int lane) {
      const auto read_lane = [&](int32_t y, int32_t x) {
        return Floats<1>{{read(y, x).words[lane]}};
      };
      return in_float64<1>(rows, columns, read_lane).words[0];
    });
  }

  template <class T, int N>
  SP_DEVICE static Pack<T, N> pool(BinTaps rows, BinTaps columns, const MapLanes<T, N>& map) {
    const auto read = [&](int32_t y, int32_t x) { return to_floats(map.at(map.row(y), x)); };
    if (is_long(rows) || is_long(columns))
      return from_floats<T>(in_float64<N>(rows, columns, read));
    const Floats<N> sum = add_taps(Floats<N>{}, 1.0F, rows, [&](int32_t, Tap row) {
      const T* pixels = map.row(row.index);
      return add_taps<2>(Floats<N>{}, 1.0F, columns, [&](int32_t, Tap column) {
        return to_floats(map.at(pixels, column.index));
      });
    });
    return from_floats<T>(finish<T>(sum, rows, columns, read));
  }

 private:
  SP_DEVICE static bool is_long(BinTaps taps) { return taps.span.size() > kMaxFloat32Taps; }

  template <int N, class Read>
  SP_DEVICE static Floats<N> in_float64(BinTaps rows, BinTaps columns, Read read) {
    Doubles<N> sum{};
#pragma unroll 1
    for (int32_t number = rows.span.begin; number < rows.span.end; ++number) {
      const Tap row = rows.table.tap(number);
      sum = add_taps(sum, double{row.weight}, columns,
                     [&](int32_t, Tap column) { return read(row.index, column.index); });
    }
    return narrowed(sum);
  }
};

}  // namespace sp::cuda
