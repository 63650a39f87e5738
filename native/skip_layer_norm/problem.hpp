#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "safe_plugins.h"

namespace sp {

// inputs: the input and the skip. weights: gamma, beta, and the bias if there is one.
//
// Kernels add in float32 and centre the variance. Where that is not accurate, they add the row
// again in float64 and round only its differences from its first value. A large mean then costs
// nothing, and a constant row is exactly zero.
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

  // Whether the sums were rounded at about the size of their spread. A large bias can hide a large
  // mean of the other two terms.
  SP_INLINE static bool is_accurate(float mean, float first_bias, float variance) {
    const float offset = fabsf(mean) + fabsf(first_bias);
    return offset == 0 || offset * offset < 16 * variance;
  }

  SP_INLINE double exact_sum(double input, double skip, double bias) const {
    return input * input_scale + skip * skip_scale + bias;
  }

  // A constant row without epsilon gives beta. A variance that overflowed gives NaN, since beta
  // would pass for a result.
  SP_INLINE float inverse_deviation(float variance) const {
    const float total = variance + epsilon;
    if (total == 0) return 0;
    if (total > FLT_MAX) return NAN;
#ifdef __CUDA_ARCH__
    return rsqrtf(total);
#else
    return 1 / sqrtf(total);
#endif
  }
};

}  // namespace sp
