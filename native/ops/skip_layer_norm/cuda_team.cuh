// The threads that share one row of a norm.
#pragma once

#include <cstdint>

#include "cuda/divisor.cuh"
#include "cuda/launch.cuh"

namespace sp::cuda {

constexpr int kLargestTeam = 512;

// A power of two of a warp's lanes, or several warps. A block has one team or more.
class Team {
 public:
  Team(int32_t size, int32_t per_block) : size_(size), per_block_(per_block), divisor_(size) {}

  SP_DEVICE int32_t size() const { return size_; }
  SP_DEVICE int32_t member() const { return static_cast<int32_t>(threadIdx.x) - first_thread(); }
  SP_DEVICE int64_t number(int64_t first_block) const {
    return (first_block + blockIdx.x) * per_block_ + divisor_.quotient(threadIdx.x);
  }

  SP_DEVICE bool any(bool vote) const {
    const unsigned votes = __ballot_sync(kWholeWarp, vote);
    if (spans_warps()) return sum_of_warps(votes != 0 ? 1.0F : 0.0F, kVotesSlot) != 0;
    return votes >> (first_thread() % kWarpSize) << (kWarpSize - size_) != 0;
  }

  // Of this team and those that share its shuffles or barriers, which must all take the same path.
  // A team's threads vote alike.
  SP_DEVICE bool any_neighbour(bool vote) const {
    if (spans_warps() && per_block_ > 1) return __syncthreads_or(vote) != 0;
    return __ballot_sync(kWholeWarp, vote) != 0;
  }

  // In a fixed order. Consecutive sums take slots 0 and 1, so that one barrier serves each.
  template <class Real>
  SP_DEVICE Real sum(Real value, int slot) const {
#pragma unroll
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      if (distance < size_) value += __shfl_xor_sync(kWholeWarp, value, distance);
    }
    return spans_warps() ? sum_of_warps(value, slot) : value;
  }

 private:
  static constexpr int kVotesSlot = 2;

  SP_DEVICE bool spans_warps() const { return size_ > kWarpSize; }
  SP_DEVICE int32_t first_thread() const { return divisor_.quotient(threadIdx.x) * size_; }

  template <class Real>
  SP_DEVICE Real sum_of_warps(Real value, int slot) const {
    __shared__ Real warp_sums[kVotesSlot + 1][kLargestTeam / kWarpSize];
    if (threadIdx.x % kWarpSize == 0) warp_sums[slot][threadIdx.x / kWarpSize] = value;
    __syncthreads();
    const Real* const own = warp_sums[slot] + first_thread() / kWarpSize;
    value = 0;
#pragma unroll 1
    for (int32_t warp = 0; warp < size_ / kWarpSize; ++warp) value += own[warp];
    return value;
  }

  int32_t size_;
  int32_t per_block_;
  SmallDivisor divisor_;
};

}  // namespace sp::cuda
