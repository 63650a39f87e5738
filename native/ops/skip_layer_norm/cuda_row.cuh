// One row of a norm, as a team of threads reads, sums and writes it.
#pragma once

#include <cstdint>

#include "ops/skip_layer_norm/cuda_team.cuh"
#include "ops/skip_layer_norm/problem.hpp"

namespace sp::cuda {

// The weights' type is tested as they are read, which keeps the kernels few.
template <class T>
struct Operands {
  const T* input;
  const T* skip;
  const void* gamma;
  const void* beta;
  const void* bias;
  T* output;
  T* sum;
  float inverse_hidden;
  FaultWord fault_word;
};

template <class T, int N>
struct Terms {
  Pack<T, N> input;
  Pack<T, N> skip;
};

// Where a method takes for_each, that calls visit(position, sums) for each of this thread's packs.
template <class T>
class Row {
 public:
  SP_DEVICE Row(const SkipLayerNorm& problem, const Operands<T>& operands, int64_t row)
      : problem_(problem), operands_(operands), start_(row * problem.row_pitch) {}

  SP_DEVICE const SkipLayerNorm& problem() const { return problem_; }
  SP_DEVICE bool is_rms() const { return sizeof(T) > 1 && problem_.is_rms; }
  SP_DEVICE bool has_sum() const { return sizeof(T) > 1 && problem_.has_sum; }

  template <int N>
  SP_DEVICE Terms<T, N> fetch(int64_t at) const {
    return {load<N>(operands_.input + start_ + at), load<N>(operands_.skip + start_ + at)};
  }

  // Raises `largest_bias` to the size of each bias that it adds.
  template <int N>
  SP_DEVICE Floats<N> sums(const Terms<T, N>& terms, int64_t at, float& largest_bias) const {
    Floats<N> result = to_floats(terms.input);
    const Floats<N> skip = to_floats(terms.skip);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      float& value = result.words[i];
      value = sizeof(T) == 1
                  ? fmaf(value, problem_.input_scale, skip.words[i] * problem_.skip_scale)
                  : value + skip.words[i];
    }
    if (!problem_.has_bias) return result;
    const Floats<N> biases = weights<N>(operands_.bias, at);
#pragma unroll
    for (const float bias : biases.words) largest_bias = fmaxf(largest_bias, fabsf(bias));
    return add_scaled(result, 1, biases);
  }

  SP_DEVICE Addends addends(int64_t at) const {
    return problem_.addends(to_float(operands_.input[start_ + at]),
                            to_float(operands_.skip[start_ + at]),
                            problem_.has_bias ? weight(operands_.bias, at) : 0);
  }

  // NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): only the packs that were loaded are seen
  template <class ForEach>
  SP_DEVICE Moments<float> moments(Team team, ForEach for_each) const {
    float mean = 0;
    if (!is_rms()) {
      float sum = 0;
      for_each([&](int64_t, const auto& values) {
#pragma unroll
        for (const float value : values.words) sum += value;
      });
      mean = team.sum(sum, 0) * operands_.inverse_hidden;
    }
    float squares = 0;
    for_each([&](int64_t, const auto& values) {
#pragma unroll
      for (const float value : values.words) squares = fmaf(value - mean, value - mean, squares);
    });
    return {mean, team.sum(squares, 1) * operands_.inverse_hidden};
  }
  // NOLINTEND(clang-analyzer-core.uninitialized.Assign)

  template <int N>
  SP_DEVICE void write_sums(int64_t at, const Floats<N>& sums) {
    if (has_sum()) put(operands_.sum, at, sums);
  }

  template <int N>
  SP_DEVICE void write_results(int64_t at, Floats<N> values, float mean, float scale) {
    const Floats<N> gamma = weights<N>(operands_.gamma, at);
    // Adding -0 changes nothing, not even the sign of a zero.
    const Floats<N> beta = is_rms() ? filled<float, N>(-0.0F) : weights<N>(operands_.beta, at);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      float& value = values.words[i];
      value = fmaf((value - mean) * scale, gamma.words[i], beta.words[i]);
      if (sizeof(T) == 1) value *= problem_.inverse_output_scale;
    }
    put(operands_.output, at, values);
  }

  SP_DEVICE bool wrote_only_finite_values() const { return largest_ < overflow_threshold<T>(); }

  // Among the results that this thread wrote, `width` at a time.
  SP_DEVICE void report_its_faults(Team team, int32_t width, int32_t length) const {
    uint32_t faults = 0;
#pragma unroll 1
    for (int64_t first = int64_t{team.member()} * width; first < length;
         first += int64_t{team.size()} * width) {
#pragma unroll 1
      for (int64_t at = first; at < first + width; ++at) {
        const float input = to_float(operands_.input[start_ + at]);
        const float skip = to_float(operands_.skip[start_ + at]);
        const float bias = problem_.has_bias ? weight(operands_.bias, at) : 0;
        faults |= fault_of<T>(has_sum() ? input + skip + bias : 0, input, skip, bias);
        // A result is NaN only if its row or a weight is not finite.
        const float result = to_float(operands_.output[start_ + at]);
        faults |= fault_of<T>(result, result == result ? 0 : result, weight(operands_.gamma, at),
                              is_rms() ? 0 : weight(operands_.beta, at));
      }
    }
    report_faults(operands_.fault_word, faults);
  }

  SP_DEVICE void write_padding(Team team) const {
#pragma unroll 1
    for (int64_t at = problem_.hidden + team.member(); at < problem_.row_pitch; at += team.size()) {
      operands_.output[start_ + at] = T{};
    }
  }

 private:
  template <int N>
  SP_DEVICE Floats<N> weights(const void* row, int64_t at) const {
    if (problem_.weight_type == SP_FLOAT32) return load<N>(static_cast<const float*>(row) + at);
    const Pack<__half, N> bits = load<N>(static_cast<const __half*>(row) + at);
    if (problem_.weight_type == SP_FLOAT16) return to_floats(bits);
    return to_floats(bit_cast<Pack<BFloat16, N>>(bits));
  }

  SP_DEVICE float weight(const void* row, int64_t at) const { return weights<1>(row, at).words[0]; }

  template <int N>
  SP_DEVICE void put(T* tensor, int64_t at, const Floats<N>& values) {
#pragma unroll
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): only loaded packs are put
    for (const float value : values.words) largest_ = maximum(largest_, fabsf(value));
    store(tensor + start_ + at, from_floats<T>(values));
  }

  const SkipLayerNorm& problem_;
  const Operands<T>& operands_;
  int64_t start_;
  float largest_ = 0;  // of the sizes that this thread wrote, or NaN
};

}  // namespace sp::cuda
