// Deformable attention. A block first finds the taps of its rows, with a sample for each thread,
// and keeps them in shared memory. A thread then sums one pack of a row's channels, over the
// samples in their order. So the tiling does not affect the bits, which are also the CPU's.
#include "core/overflow.hpp"
#include "cuda/divisor.cuh"
#include "cuda/launch.cuh"
#include "ops/deformable_attention/sampling.hpp"

namespace sp::cuda {
namespace {

// A decoder has too few rows to fill a large GPU, so latency is hidden within each thread.
struct Tiling {
  static constexpr int kMaxThreads = 128;
  static constexpr int kSamplesInFlight = 4;  // whose taps a thread loads before it adds any
  // This leaves registers for those taps. Only nvcc reads it.
  [[maybe_unused]] static constexpr int kBlocksPerMultiprocessor = 5;
  static constexpr int kSharedSamples = 768;  // 24 KiB
};

struct Tactic {
  int32_t threads;
  bool takes_packs;  // of 16 bytes, if it can. A thread for each channel fills more of a GPU.
};
constexpr Tactic kTactics[] = {{128, true}, {64, true}, {32, true}, {128, false}};
static_assert(largest_of(kTactics, &Tactic::threads) <= Tiling::kMaxThreads);

struct ScalarMath {
  using Real = float;
  using Int = int32_t;

  SP_INLINE static Real multiply_add(Real a, Real b, Real c) { return fmaf(a, b, c); }
  SP_INLINE static Int truncate(Real value) { return static_cast<Int>(value); }
  SP_INLINE static Real to_real(Int value) { return static_cast<Real>(value); }
};

using Offsets = Pack<int32_t, kTaps>;

struct Plan {
  DeformableAttention problem;
  int32_t rows_per_block;
  int32_t pitch;  // of the rows in shared memory. It is odd, so that they differ in their banks.
  Divisor<int32_t> packs;  // of a row
  Divisor<int32_t> samples;
  Divisor<int32_t> points;
  Divisor<int64_t> heads;
  Divisor<int64_t> queries;
  const void* level_shapes;
  const void* level_starts;
  const void* locations;
  const void* weights;
};

// The tensor is of float32, or of the value's type T.
template <class T>
SP_DEVICE float read(const void* tensor, sp_type type, int64_t index) {
  return type == SP_FLOAT32 ? static_cast<const float*>(tensor)[index]
                            : to_float(static_cast<const T*>(tensor)[index]);
}

// Returns fault bits.
template <class T>
SP_DEVICE uint32_t find_taps(const Plan& plan, int64_t first_row, int32_t rows, Offsets* offsets,
                             Floats<kTaps>* weights) {
  const DeformableAttention& problem = plan.problem;
  uint32_t faults = 0;
  for (int32_t at = threadIdx.x; at < rows * problem.samples; at += block_threads()) {
    int32_t row = at;
    const int32_t in_row = plan.samples.take(row);
    int32_t level_index = in_row;
    plan.points.take(level_index);
    const int64_t sample = first_row * problem.samples + at;
    const float x = read<T>(plan.locations, problem.location_type, 2 * sample);
    const float y = read<T>(plan.locations, problem.location_type, 2 * sample + 1);
    const float weight = read<T>(plan.weights, problem.weight_type, sample);
    const auto level = read_level(problem, plan.level_shapes, plan.level_starts, level_index);
    const Taps<ScalarMath> taps(x, y, weight, level, problem.position_stride);
    offsets[row * plan.pitch + in_row] = bit_cast<Offsets>(taps.offsets);
    weights[row * plan.pitch + in_row] = bit_cast<Floats<kTaps>>(taps.weights);
    if (level.height == 0) faults |= SP_FAULT_LEVEL;
    if (!taps.is_finite) faults |= SP_FAULT_VALUE_NOT_FINITE;
  }
  return faults;
}

// A sample that is outside, or beyond the last, adds a zero.
template <class T, int N>
SP_DEVICE Floats<N> sum_samples(const T* from, int32_t samples, const Offsets* offsets,
                                const Floats<kTaps>* weights) {
  Floats<N> sums = {};
#pragma unroll 1
  for (int32_t first = 0; first < samples; first += Tiling::kSamplesInFlight) {
    Pack<T, N> values[Tiling::kSamplesInFlight][kTaps] = {};
#pragma unroll
    for (int step = 0; step < Tiling::kSamplesInFlight; ++step) {
      const Offsets taps = offsets[min(first + step, samples - 1)];
      const bool is_read = first + step < samples && taps.words[0] != kOutside;
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        if (is_read) values[step][tap] = load<N>(offset_pointer(from, taps.words[tap]));
      }
    }
#pragma unroll
    for (int step = 0; step < Tiling::kSamplesInFlight; ++step) {
      const Floats<kTaps> taps = weights[min(first + step, samples - 1)];
      Floats<N> term = {};
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        term = add_scaled(term, taps.words[tap], to_floats(values[step][tap]));
      }
      sums = add_scaled(sums, 1, term);
    }
  }
  return sums;
}

template <class T, int N>
__global__ void __launch_bounds__(Tiling::kMaxThreads, Tiling::kBlocksPerMultiprocessor)
    deformable_attention(int64_t first_block, Plan plan, const T* __restrict__ value,
                         T* __restrict__ output, FaultWord fault_word) {
  const DeformableAttention& problem = plan.problem;
  auto* const offsets = static_cast<Offsets*>(dynamic_shared());
  const int32_t slots = plan.rows_per_block * plan.pitch;
  auto* const weights = reinterpret_cast<Floats<kTaps>*>(offsets + slots);
  const int64_t first_row = (first_block + blockIdx.x) * plan.rows_per_block;
  const auto rows =
      static_cast<int32_t>(min<int64_t>(problem.rows - first_row, plan.rows_per_block));

  uint32_t faults = find_taps<T>(plan, first_row, rows, offsets, weights);
  __syncthreads();

  const auto packs = static_cast<uint32_t>(rows * plan.packs.value());
  for (uint32_t at = threadIdx.x; at < packs; at += blockDim.x) {
    auto row = static_cast<int32_t>(at);
    const int32_t channel = plan.packs.take(row) * N;
    int64_t image = first_row + row;
    const int64_t head = plan.heads.take(image);
    plan.queries.take(image);
    // With no positions the value may be null, and every sample is outside.
    const int64_t first =
        problem.positions == 0
            ? 0
            : (image * problem.positions * problem.heads + head) * problem.channels + channel;
    const int32_t slot = row * plan.pitch;
    Floats<N> sums =
        sum_samples<T, N>(value + first, problem.samples, offsets + slot, weights + slot);
    sums = add_scaled(sums, 0, sums);  // a sum that is not finite becomes NaN
#pragma unroll
    for (const float sum : sums.words) {
      faults |= is_finite(sum) ? 0 : SP_FAULT_VALUE_NOT_FINITE;
      if constexpr (sizeof(T) == 2) {
        faults |= fabsf(sum) >= overflow_threshold<T>() ? SP_FAULT_OVERFLOW : 0;
      }
    }
    store(output + (first_row + row) * problem.channels + channel, from_floats<T>(sums));
  }
  report_faults(fault_word, faults);
}

template <class T, int N>
DeviceError start_attention(const DeformableAttention& problem, const Launch& launch) {
  static_assert(Tiling::kSharedSamples > DeformableAttention::kMaxSamples);
  const int32_t threads = chosen(kTactics, launch).threads;
  const int32_t packs = problem.channels / N;
  const int32_t pitch = problem.samples | 1;
  const int32_t rows = clamp(threads / packs, 1, Tiling::kSharedSamples / pitch);
  const Plan plan = {problem,
                     rows,
                     pitch,
                     Divisor<int32_t>(packs),
                     Divisor<int32_t>(problem.samples),
                     Divisor<int32_t>(problem.points),
                     Divisor<int64_t>(problem.heads),
                     Divisor<int64_t>(problem.queries),
                     launch.inputs[DeformableAttention::kLevelShapes],
                     launch.inputs[DeformableAttention::kLevelStarts],
                     launch.inputs[DeformableAttention::kLocations],
                     launch.inputs[DeformableAttention::kWeights]};
  constexpr int32_t kSampleBytes = sizeof(Offsets) + sizeof(Floats<kTaps>);
  const Grid grid = {ceil_div<int64_t>(problem.rows, rows), 1, threads,
                     rows * pitch * kSampleBytes};
  return start(deformable_attention<T, N>, grid, launch, plan,
               static_cast<const T*>(launch.inputs[DeformableAttention::kValue]),
               static_cast<T*>(launch.outputs[0]), launch.fault_word);
}

}  // namespace

int64_t workspace_bytes(const DeformableAttention&, int32_t) { return 0; }

template <>
int32_t tactic_count<DeformableAttention>() {
  return count_of(kTactics);
}

DeviceError run(const DeformableAttention& problem, const Launch& launch) {
  return with_type<float, __half, BFloat16>(problem.type, [&](auto element) {
    using T = decltype(element);
    const bool is_wide = chosen(kTactics, launch).takes_packs && problem.channels % kWide<T> == 0 &&
                         is_aligned(launch.inputs[DeformableAttention::kValue], kWideBytes) &&
                         is_aligned(launch.outputs[0], kWideBytes);
    return is_wide ? start_attention<T, kWide<T>>(problem, launch)
                   : start_attention<T, 1>(problem, launch);
  });
}

}  // namespace sp::cuda
