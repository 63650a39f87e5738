#pragma once

#include <cmath>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "safe_plugins.h"

namespace sp {

// inputs: the input and the skip. weights: gamma, beta, and the bias if there is one.
//
// Kernels subtract from the input, the skip and the bias each its own first value before adding
// them. A large mean then never enters a rounded sum, and a constant row is exactly zero.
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

  // Zero for a constant row without epsilon, which then gives beta rather than NaN.
  SP_INLINE float inverse_deviation(float sum_of_squares) const {
    const float variance = sum_of_squares / static_cast<float>(hidden) + epsilon;
    return variance == 0 ? 0 : 1 / sqrtf(variance);
  }
};

}  // namespace sp
