// A block takes the candidates that come next, one for each thread, and sorts them.
#pragma once

#include <cstdint>

#include "cuda/launch.cuh"
#include "ops/nms/cuda_tactics.cuh"
#include "ops/nms/image.hpp"

namespace sp::cuda {

using nms::Key;

constexpr Key kNoKey = ~Key{0};  // after every candidate

// One thread's share of the waiting candidates: every blockDim-th place of the image's list. No
// other thread touches it, so it can be compacted in place.
struct Column {
  Key* first;
  uint32_t size;

  SP_DEVICE Key& operator[](uint32_t row) const { return first[size_t{row} * blockDim.x]; }
};

// In shared memory. Every thread of the block calls each function.
class Ordering {
 public:
  // The first of the `waiting` keys, in order of thread: all, or at least half a block of them.
  // Other threads get kNoKey.
  SP_DEVICE Key take_batch(Column column, uint32_t waiting) {
    const Key last = waiting <= blockDim.x ? kNoKey : last_of_batch(column);
    keys_[threadIdx.x] = kNoKey;
    if (threadIdx.x == 0) size_ = 0;
    __syncthreads();
#pragma unroll 4
    for (uint32_t row = 0; row < column.size; ++row) {
      const Key key = column[row];
      if (key <= last) keys_[atomicAdd(&size_, 1U)] = key;
    }
    __syncthreads();
    return sort(keys_[threadIdx.x]);
  }

  SP_DEVICE uint32_t batch_size() const { return size_; }

  // Once a barrier has followed take_batch.
  SP_DEVICE Key last_key() const { return keys_[size_ - 1]; }

 private:
  // A radix selection, with a bin for each thread. It takes the bins that fit into the batch, and
  // divides the next one if they are too few.
  SP_DEVICE Key last_of_batch(Column column) {
    const int digit_bits = __ffs(static_cast<int>(blockDim.x)) - 1;
    Key low = 0;
    uint32_t taken = 0;
    for (int shift = 64 - digit_bits; taken < blockDim.x / 2; shift = max(shift - digit_bits, 0)) {
      bins_[threadIdx.x] = 0;
      __syncthreads();
#pragma unroll 4
      for (uint32_t row = 0; row < column.size; ++row) {
        const Key key = column[row];
        const Key bin = (key - low) >> shift;
        if (key >= low && bin < blockDim.x) atomicAdd(&bins_[bin], 1U);
      }
      __syncthreads();
      const uint32_t own = bins_[threadIdx.x];
      const uint32_t before = taken + sum_before(own);
      if (before <= blockDim.x && before + own > blockDim.x) {
        first_left_bin_ = threadIdx.x;
        taken_ = before;
      }
      __syncthreads();
      low += Key{first_left_bin_} << shift;
      taken = taken_;
    }
    return low - 1;
  }

  // The sum of the lower threads' values.
  SP_DEVICE uint32_t sum_before(uint32_t value) {
    const uint32_t lane = threadIdx.x % kWarpSize;
    const uint32_t warp = threadIdx.x / kWarpSize;
    uint32_t sum = value;
#pragma unroll
    for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) {
      const uint32_t lower = __shfl_up_sync(kWholeWarp, sum, distance);
      if (lane >= distance) sum += lower;
    }
    if (lane == kWarpSize - 1) warp_sums_[warp] = sum;
    __syncthreads();
    for (uint32_t lower = 0; lower < warp; ++lower) sum += warp_sums_[lower];
    return sum - value;
  }

  // A bitonic network, as wide as the batch needs. It leaves the result in keys_ too.
  SP_DEVICE Key sort(Key key) {
    for (uint32_t run = 2; run / 2 < size_; run *= 2) {
      for (uint32_t distance = run / 2; distance > 0; distance /= 2) {
        const Key other = exchange(key, distance);
        const bool takes_lower = ((threadIdx.x & run) == 0) == ((threadIdx.x & distance) == 0);
        if ((other < key) == takes_lower) key = other;
      }
    }
    keys_[threadIdx.x] = key;
    return key;
  }

  SP_DEVICE Key exchange(Key key, uint32_t distance) {
    if (distance < kWarpSize) return __shfl_xor_sync(kWholeWarp, key, distance);
    keys_[threadIdx.x] = key;
    __syncthreads();
    const Key other = keys_[threadIdx.x ^ distance];
    __syncthreads();
    return other;
  }

  Key keys_[kMaxSelectThreads];
  uint32_t bins_[kMaxSelectThreads];
  uint32_t warp_sums_[kMaxSelectThreads / kWarpSize];
  uint32_t size_;
  uint32_t first_left_bin_;
  uint32_t taken_;
};

}  // namespace sp::cuda
