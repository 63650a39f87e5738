// The threads that share one row of a norm.
#pragma once

#include <cstdint>

#include "cuda/launch.cuh"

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

}  // namespace sp::cuda
