// One row of skip-layer-norm, as a team of threads reads, sums and writes it.
#pragma once

#include <cstdint>

#include "cuda/launch.cuh"
#include "ops/skip_layer_norm/problem.hpp"

namespace sp::cuda {

constexpr int kLargestTeam = 512;

// A power of two of a warp's lanes, or a whole block.
struct Team {
  int32_t size;

  SP_DEVICE bool is_block() const { return size > kWarpSize; }
  SP_DEVICE int32_t member() const {
    return static_cast<int32_t>(is_block() ? threadIdx.x : threadIdx.x & (size - 1));
  }
  SP_DEVICE int64_t number(int64_t first_block) const {
    return is_block() ? first_block + blockIdx.x : thread_in_grid(first_block) >> (__ffs(size) - 1);
  }

  SP_DEVICE bool any(bool vote) const {
    if (is_block()) return __syncthreads_or(vote) != 0;
    const unsigned votes = __ballot_sync(kWholeWarp, vote) >> (threadIdx.x % kWarpSize - member());
    return votes << (kWarpSize - size) != 0;
  }

  // In a fixed order. Consecutive sums take different slots, so that one barrier serves each.
  template <class Real>
  SP_DEVICE Real sum(Real value, int slot) const {
    __shared__ Real warp_sums[2][kLargestTeam / kWarpSize];
#pragma unroll
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      if (distance < size) value += __shfl_xor_sync(kWholeWarp, value, distance);
    }
    if (!is_block()) return value;
    if (threadIdx.x % kWarpSize == 0) warp_sums[slot][threadIdx.x / kWarpSize] = value;
    __syncthreads();
    value = 0;
#pragma unroll 1
    for (int32_t warp = 0; warp < size / kWarpSize; ++warp) value += warp_sums[slot][warp];
    return value;
  }
};

template <class T, class W>
struct Operands {
  const T* input;
  const T* skip;
  const W* gamma;
  const W* beta;
  const W* bias;
  T* output;
  float inverse_hidden;
};

template <class T, int N>
struct Terms {
  Pack<T, N> input;
  Pack<T, N> skip;
};

// Where a method takes for_each, that calls visit(position, sums) for each of this thread's packs.
template <class T, class W>
class Row {
 public:
  SP_DEVICE Row(const SkipLayerNorm& problem, const Operands<T, W>& operands, int64_t row)
      : problem_(problem), operands_(operands), start_(row * problem.row_pitch) {}

  SP_DEVICE const SkipLayerNorm& problem() const { return problem_; }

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
    const Floats<N> biases = to_floats(load<N>(operands_.bias + at));
#pragma unroll
    for (const float bias : biases.words) largest_bias = fmaxf(largest_bias, fabsf(bias));
    return add_scaled(result, 1, biases);
  }

  SP_DEVICE Addends addends(int64_t at) const {
    return problem_.addends(to_float(operands_.input[start_ + at]),
                            to_float(operands_.skip[start_ + at]),
                            problem_.has_bias ? to_float(operands_.bias[at]) : 0);
  }

  // NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): only the packs that were loaded are seen
  template <class ForEach>
  SP_DEVICE Moments<float> moments(Team team, ForEach for_each) const {
    float sum = 0;
    for_each([&](int64_t, const auto& values) {
#pragma unroll
      for (const float value : values.words) sum += value;
    });
    const float mean = team.sum(sum, 0) * operands_.inverse_hidden;
    float squares = 0;
    for_each([&](int64_t, const auto& values) {
#pragma unroll
      for (const float value : values.words) squares = fmaf(value - mean, value - mean, squares);
    });
    return {mean, team.sum(squares, 1) * operands_.inverse_hidden};
  }
  // NOLINTEND(clang-analyzer-core.uninitialized.Assign)

  template <int N, class ForEach>
  SP_DEVICE void write(float mean, float scale, ForEach for_each) const {
    for_each([&](int64_t at, Floats<N> values) {
      const Floats<N> gamma = to_floats(load<N>(operands_.gamma + at));
      const Floats<N> beta = to_floats(load<N>(operands_.beta + at));
#pragma unroll
      for (int i = 0; i < N; ++i) {
        float& value = values.words[i];
        value = fmaf((value - mean) * scale, gamma.words[i], beta.words[i]);
        if (sizeof(T) == 1) value *= problem_.inverse_output_scale;
      }
      store(operands_.output + start_ + at, from_floats<T>(values));
    });
  }

  SP_DEVICE void write_padding(Team team) const {
#pragma unroll 1
    for (int64_t at = problem_.hidden + team.member(); at < problem_.row_pitch; at += team.size) {
      operands_.output[start_ + at] = T{};
    }
  }

 private:
  const SkipLayerNorm& problem_;
  const Operands<T, W>& operands_;
  int64_t start_;
};

}  // namespace sp::cuda
