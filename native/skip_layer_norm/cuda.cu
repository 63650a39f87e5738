// Skip-layer-norm. A team of threads reads a row once into registers, and takes its mean and its
// centred variance from there. Only a row too long for that is read three times.
#include "cuda/launch.cuh"
#include "skip_layer_norm/problem.hpp"

namespace sp::cuda {
namespace {

constexpr int kBlockThreads = 128;  // when teams are within a warp; a larger team is a block
constexpr int kLargestTeam = 512;
template <int N>
constexpr int kValuesPerThread = N == 1 ? 8 : 16;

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

// The sum over a team, in a fixed order. A team larger than a warp is the whole block.
SP_DEVICE float team_sum(float value, int32_t team, float* warp_sums) {
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    if (distance < team) value += __shfl_xor_sync(kWholeWarp, value, distance);
  }
  if (team <= kWarpSize) return value;
  if (threadIdx.x % kWarpSize == 0) warp_sums[threadIdx.x / kWarpSize] = value;
  __syncthreads();
  value = 0;
#pragma unroll 1
  for (int32_t warp = 0; warp < team / kWarpSize; ++warp) value += warp_sums[warp];
  return value;
}

// The sums of one row, less its first.
template <class T, class W, int N>
class ShiftedRow {
 public:
  SP_DEVICE ShiftedRow(const SkipLayerNorm& problem, const Operands<T, W>& operands, int64_t row)
      : problem_(problem),
        input_(operands.input + row * problem.row_pitch),
        skip_(operands.skip + row * problem.row_pitch),
        bias_(operands.bias),
        first_input_(to_float(*input_)),
        first_skip_(to_float(*skip_)),
        first_bias_(problem.has_bias ? to_float(*bias_) : 0) {}

  struct Stored {
    Pack<T, N> input;
    Pack<T, N> skip;
  };

  SP_DEVICE Stored fetch(int64_t at) const { return {load<N>(input_ + at), load<N>(skip_ + at)}; }

  SP_DEVICE Floats<N> sums(const Stored& stored, int64_t at) const {
    Floats<N> result = to_floats(stored.input);
    const Floats<N> skip = to_floats(stored.skip);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const float a = result.words[i] - first_input_;
      const float b = skip.words[i] - first_skip_;
      result.words[i] =
          sizeof(T) == 1 ? fmaf(a, problem_.input_scale, b * problem_.skip_scale) : a + b;
    }
    if (problem_.has_bias) {
      const Floats<N> bias = to_floats(load<N>(bias_ + at));
#pragma unroll
      for (int i = 0; i < N; ++i) result.words[i] += bias.words[i] - first_bias_;
    }
    return result;
  }

 private:
  const SkipLayerNorm& problem_;
  const T* input_;
  const T* skip_;
  const W* bias_;
  float first_input_;
  float first_skip_;
  float first_bias_;
};

// for_each(visit) calls visit(position, sums) for each of this thread's packs.
template <class T, class W, int N, class ForEach>
SP_DEVICE void normalise(const SkipLayerNorm& problem, const Operands<T, W>& operands, T* output,
                         int32_t team, ForEach for_each) {
  __shared__ float warp_sums[2][kLargestTeam / kWarpSize];
  float sum = 0;
  for_each([&](int64_t, const Floats<N>& values) {
#pragma unroll
    for (const float value : values.words) sum += value;
  });
  const float mean = team_sum(sum, team, warp_sums[0]) * operands.inverse_hidden;

  float squares = 0;
  for_each([&](int64_t, const Floats<N>& values) {
#pragma unroll
    for (const float value : values.words) squares = fmaf(value - mean, value - mean, squares);
  });
  const float variance =
      fmaf(team_sum(squares, team, warp_sums[1]), operands.inverse_hidden, problem.epsilon);
  const float scale = variance == 0 ? 0 : rsqrtf(variance);  // a constant row gives beta

  for_each([&](int64_t at, Floats<N> values) {
    const Floats<N> gamma = to_floats(load<N>(operands.gamma + at));
    const Floats<N> beta = to_floats(load<N>(operands.beta + at));
#pragma unroll
    for (int i = 0; i < N; ++i) {
      values.words[i] = fmaf((values.words[i] - mean) * scale, gamma.words[i], beta.words[i]);
      if (sizeof(T) == 1) values.words[i] *= problem.inverse_output_scale;
    }
    store(output + at, from_floats<T>(values));
  });
}

// Teams have 2^team_bits threads, or are the whole block.
template <class T, class W, int N, bool kHoldsRow>
__global__ void __launch_bounds__(kLargestTeam, N > 1 && kHoldsRow ? 2 : 1)
    skip_layer_norm(SkipLayerNorm problem, Operands<T, W> operands, int32_t team) {
  const bool is_block = team > kWarpSize;
  const int32_t member = is_block ? threadIdx.x : threadIdx.x & (team - 1);
  const int64_t wanted_row = is_block ? blockIdx.x : thread_in_grid() >> (__ffs(team) - 1);
  // Threads past the last row still take part in the shuffles, with no elements.
  const int64_t row = lesser(wanted_row, problem.rows - 1);
  const auto hidden = static_cast<int32_t>(row == wanted_row ? problem.hidden : 0);
  const ShiftedRow<T, W, N> source(problem, operands, row);
  T* output = operands.output + row * problem.row_pitch;

  if constexpr (kHoldsRow) {
    constexpr int kPacks = kValuesPerThread<N> / N;
    const auto for_each_pack = [&](auto visit) {
#pragma unroll
      for (int pack = 0; pack < kPacks; ++pack) {
        const int32_t at = (pack * team + member) * N;
        if (at < hidden) visit(pack, at);
      }
    };
    // All loads are in flight before the first is used.
    typename ShiftedRow<T, W, N>::Stored stored[kPacks];
    for_each_pack([&](int pack, int32_t at) { stored[pack] = source.fetch(at); });
    Floats<N> held[kPacks];
    for_each_pack([&](int pack, int32_t at) { held[pack] = source.sums(stored[pack], at); });
    normalise<T, W, N>(problem, operands, output, team, [&](auto visit) {
      for_each_pack([&](int pack, int32_t at) { visit(at, held[pack]); });
    });
  } else {
    normalise<T, W, N>(problem, operands, output, team, [&](auto visit) {
      for (int64_t at = member * N; at < hidden; at += team * N) {
        visit(at, source.sums(source.fetch(at), at));
      }
    });
  }
  if (sizeof(T) == 1 && row == wanted_row) {  // only int8 has padded formats
#pragma unroll 1

    for (int64_t at = problem.hidden + member; at < problem.row_pitch; at += team) output[at] = T{};
  }
}

int32_t team_size(int64_t needed) {
  if (needed > kWarpSize) {
    return static_cast<int32_t>(
        lesser<int64_t>(round_up<int64_t>(needed, kWarpSize), kLargestTeam));
  }
  int32_t team = 1;
  while (team < needed) team *= 2;
  return team;
}

template <class T, class W, int N>
DeviceError start_teams(const SkipLayerNorm& problem, const Launch& launch) {
  const Operands<T, W> operands{
      static_cast<const T*>(launch.inputs[0]),  static_cast<const T*>(launch.inputs[1]),
      static_cast<const W*>(launch.weights[0]), static_cast<const W*>(launch.weights[1]),
      static_cast<const W*>(launch.weights[2]), static_cast<T*>(launch.output),
      1 / static_cast<float>(problem.hidden)};
  const int32_t team = team_size(ceil_div<int64_t>(problem.hidden, kValuesPerThread<N>));
  return start(problem.hidden <= team * kValuesPerThread<N> ? skip_layer_norm<T, W, N, true>
                                                            : skip_layer_norm<T, W, N, false>,
               grid_of_threads(problem.rows * team, team > kWarpSize ? team : kBlockThreads),
               launch, problem, operands, team);
}

template <class T>
bool has_wide_rows(const SkipLayerNorm& problem, const Launch& launch) {
  const void* const pointers[] = {launch.inputs[0],  launch.inputs[1],  launch.weights[0],
                                  launch.weights[1], launch.weights[2], launch.output};
  for (const void* pointer : pointers) {
    if (!is_aligned(pointer, kWideBytes)) return false;
  }
  return problem.hidden % kWide<T> == 0;
}

}  // namespace

int64_t workspace_bytes(const SkipLayerNorm&, int32_t) { return 0; }

DeviceError run(const SkipLayerNorm& problem, const Launch& launch) {
  return with_element_type(problem.type, [&](auto element) {
    return with_float_type(problem.weight_type, [&](auto weight) {
      using T = decltype(element);
      using W = decltype(weight);
      return has_wide_rows<T>(problem, launch) ? start_teams<T, W, kWide<T>>(problem, launch)
                                               : start_teams<T, W, 1>(problem, launch);
    });
  });
}

}  // namespace sp::cuda
