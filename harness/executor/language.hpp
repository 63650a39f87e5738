// As much of CUDA's language as the kernels use, in terms of the executor.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "executor.hpp"

// The tags go into symbol names, where the executor and the coverage check find them.
#ifdef __SANITIZE_THREAD__
// g++'s TSan does not see the store in `array[i] = function()` of a struct, unless it is inlined.
#define __global__ __attribute__((abi_tag("kernel"), flatten))
#else
#define __global__ __attribute__((abi_tag("kernel")))
#endif
#define __shared__ __attribute__((abi_tag("shared"))) static
#define __host__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)

#define threadIdx (executor::position.thread)
#define blockIdx (executor::position.block)
#define blockDim (executor::position.block_size)
#define gridDim (executor::position.grid_size)

// UBSan holds each access to these alignments, as a GPU does.
struct alignas(8) uint2 {
  uint32_t x, y;
};

struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

struct alignas(8) int2 {
  int32_t x, y;
};

struct alignas(16) int4 {
  int32_t x, y, z, w;
};

struct alignas(8) float2 {
  float x, y;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

using __half = _Float16;

struct alignas(4) __half2 {
  __half x, y;
};

inline float __half2float(__half value) { return value; }
inline float __low2float(__half2 pair) { return pair.x; }
inline float __high2float(__half2 pair) { return pair.y; }
inline __half2 __floats2half2_rn(float low, float high) { return {__half(low), __half(high)}; }

inline float rsqrtf(float value) { return 1 / std::sqrt(value); }
inline int __ffs(int value) { return __builtin_ffs(value); }
inline int __popc(unsigned value) { return __builtin_popcount(value); }
inline uint32_t __umulhi(uint32_t a, uint32_t b) { return uint64_t{a} * b >> 32; }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return __uint128_t{a} * b >> 64; }

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

inline uint32_t __vmaxs4(uint32_t a, uint32_t b) {
  uint32_t result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    result |= (int8_t(a >> shift) > int8_t(b >> shift) ? a : b) & 0xFFU << shift;
  }
  return result;
}

inline unsigned atomicOr(unsigned* word, unsigned bits) {
  return __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}

inline unsigned atomicAdd(unsigned* word, unsigned value) {
  return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
}

inline int atomicExch(int* word, int value) {
  return __atomic_exchange_n(word, value, __ATOMIC_RELAXED);
}

inline void __syncthreads(executor::Site site = {}) { executor::synchronize_block(site); }

inline int __syncthreads_or(int vote, executor::Site site = {}) {
  static int votes;
  __syncthreads(site);  // every thread has read the last result
  if (executor::position.number == 0) __atomic_store_n(&votes, 0, __ATOMIC_RELAXED);
  __syncthreads(site);
  __atomic_fetch_or(&votes, vote != 0, __ATOMIC_RELAXED);
  __syncthreads(site);
  return __atomic_load_n(&votes, __ATOMIC_RELAXED);
}

inline void __syncwarp(unsigned mask = ~0U, executor::Site site = {}) {
  executor::synchronize_warp(mask, site);
}

namespace executor {

inline unsigned lane() { return position.number % kLanes; }

// A lane that asks for one beyond the warp keeps its own value.
template <class T>
T shuffle(unsigned mask, T value, unsigned source, Site site) {
  static_assert(sizeof value <= sizeof(uint64_t));
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  const uint64_t* offers = exchange(mask, bits, site);
  if (source < kLanes) std::memcpy(&value, offers + source, sizeof value);
  return value;
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Site site, Combine combine) {
  const uint64_t* offers = exchange(mask, value, site);
  T result = offers[0];
  for (unsigned i = 1; i < kLanes; ++i) result = combine(result, static_cast<T>(offers[i]));
  return result;
}

}  // namespace executor

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned source, executor::Site site = {}) {
  return executor::shuffle(mask, value, source % executor::kLanes, site);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned flipped, executor::Site site = {}) {
  return executor::shuffle(mask, value, executor::lane() ^ flipped, site);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, executor::Site site = {}) {
  return executor::shuffle(mask, value, executor::lane() - distance, site);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, executor::Site site = {}) {
  return executor::shuffle(mask, value, executor::lane() + distance, site);
}

inline unsigned __ballot_sync(unsigned mask, bool vote, executor::Site site = {}) {
  return executor::reduce(mask, unsigned{vote} << executor::lane(), site,
                          [](unsigned a, unsigned b) { return a | b; });
}

inline unsigned __match_any_sync(unsigned mask, int value, executor::Site site = {}) {
  const auto own = static_cast<unsigned>(value);
  const uint64_t* offers = executor::exchange(mask, own, site);
  unsigned lanes = 0;
  for (unsigned i = 0; i < executor::kLanes; ++i) lanes |= unsigned{offers[i] == own} << i;
  return lanes;
}

template <class T>
T __reduce_min_sync(unsigned mask, T value, executor::Site site = {}) {
  return executor::reduce(mask, value, site, [](T a, T b) { return a < b ? a : b; });
}

template <class T>
T __reduce_max_sync(unsigned mask, T value, executor::Site site = {}) {
  return executor::reduce(mask, value, site, [](T a, T b) { return a < b ? b : a; });
}
