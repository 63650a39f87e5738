#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "safe_plugins.h"

namespace sp {

struct Moments {
  float mean;
  float variance;
};

// inputs: the input and the skip. weights: gamma, beta, and the bias if there is one.
//
// Kernels add in float32 and centre the variance. Where that is not accurate, they add the row
// again in float64 and round only its differences from its first value, which are exactly zero in a
// constant row. If that value is an outlier, they do so once more, from the mean that they found.
// docs/accuracy.md derives the error.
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
  // mean of the other two terms. Int8 terms that cancel leave the rounding of their products, so a
  // deviation under an eighth of a step is not trusted.
  template <class T>
  SP_INLINE bool is_accurate(Moments moments, float first_bias) const {
    const float offset = fabsf(moments.mean) + fabsf(first_bias);
    const float size = sizeof(T) == 1 ? offset + greater(input_scale, skip_scale) / 2 : offset;
    return offset + moments.variance == 0 || size * size < 16 * moments.variance;
  }

  // The same, of a row's float64 differences.
  SP_INLINE bool is_centred(Moments moments) const { return is_accurate<float>(moments, 0); }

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
