#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "ops/skip_layer_norm/addends.hpp"
#include "safe_plugins.h"

namespace sp {

template <class Real>
struct Moments {
  Real mean;
  Real variance;
};

// inputs: the input and the skip. weights: gamma, beta, and the bias if there is one.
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
  bool has_bias;
  float epsilon;
  float input_scale;  // the scales are 1 unless the type is int8
  float skip_scale;
  float inverse_output_scale;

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

  // A constant row without epsilon gives beta.
  SP_INLINE double inverse_deviation(double variance) const {
    const double total = variance + epsilon;
    return total == 0 ? 0 : 1 / sqrt(total);
  }
};

}  // namespace sp
