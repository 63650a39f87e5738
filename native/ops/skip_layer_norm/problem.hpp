#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "core/element_types.hpp"
#include "core/overflow.hpp"
#include "ops/skip_layer_norm/addends.hpp"
#include "safe_plugins.h"

namespace sp {

template <class Real>
struct Moments {
  Real mean;
  Real variance;
};

// The fault bit, if any, of storing a `result` that was computed from a, b and c.
template <class T>
SP_INLINE uint32_t fault_of(float result, float a, float b, float c) {
  if (!is_finite(a) || !is_finite(b) || !is_finite(c)) return SP_FAULT_VALUE_NOT_FINITE;
  return sizeof(T) == 1 || fabsf(result) < overflow_threshold<T>() ? 0 : SP_FAULT_OVERFLOW;
}

// inputs: the input and the skip. weights: gamma, beta unless it is an RMS norm, and the bias if
// there is one. outputs: the normalised rows, and perhaps their sums.
//
// An RMS norm is a layer norm whose mean is taken to be zero, so its variance is the mean square.
//
// Kernels add in float32 and centre the variance. Where that is not accurate, they work in float64
// on the row's differences from its first value, which are exactly zero in a constant row. Where
// even float64 rounds those too coarsely, they are found exactly. docs/accuracy.md derives the
// error.
struct SkipLayerNorm {
  sp_type type;
  sp_type weight_type;
  int64_t rows;
  int64_t hidden;
  int64_t row_pitch;  // elements past `hidden` are padding, to be written as zero
  bool is_rms;
  bool has_bias;
  bool has_sum;
  float epsilon;
  float input_scale = 1;  // the scales are 1 unless the type is int8
  float skip_scale = 1;
  float inverse_output_scale = 1;

  const void* beta(const void* const* weights) const { return is_rms ? nullptr : weights[1]; }
  const void* bias(const void* const* weights) const { return weights[is_rms ? 1 : 2]; }

  // Whether float32 rounded the values at about the size of their spread, and held their squares.
  // A large bias can cancel the other two terms after they were rounded. Int8 terms that cancel
  // leave the rounding of their products, so a deviation under an eighth of a step is not trusted.
  template <class T>
  SP_INLINE bool is_accurate(Moments<float> moments, float largest_bias) const {
    const float total = moments.variance + epsilon;
    float size = fabsf(moments.mean) + largest_bias / 4;
    if (sizeof(T) == 1) size += max(input_scale, skip_scale) / 2;
    return total >= 0x1p-100F && total <= FLT_MAX &&
           (size * size < 16 * moments.variance || size + moments.variance == 0);
  }

  SP_INLINE float inverse_deviation(float variance) const {
#ifdef __CUDA_ARCH__
    return rsqrtf(variance + epsilon);
#else
    return 1 / sqrtf(variance + epsilon);
#endif
  }

  SP_INLINE Addends addends(double input, double skip, double bias) const {
    return {input * input_scale, skip * skip_scale, bias};
  }

  // Whether float64 rounded the values by more than 2^-28 deviations.
  SP_INLINE static bool needs_exact_differences(double variance, double first, float largest_bias) {
    const double size = fabs(first) + largest_bias;
    return size * size > 0x1p44 * variance;
  }

  // A constant row without epsilon gives beta. A row that is not finite is NaN throughout.
  SP_INLINE double inverse_deviation(double variance) const {
    const double total = variance + epsilon;
    if (total > DBL_MAX) return NAN;
    return total == 0 ? 0 : 1 / sqrt(total);
  }
};

}  // namespace sp
