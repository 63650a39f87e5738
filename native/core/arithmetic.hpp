// Small arithmetic shared by the rules, the CPU kernels and the CUDA kernels.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

// Shared functions are always inlined: they are compiled once per instruction set, and the linker
// must not get the chance to hand an AVX2 copy to the portable kernels.
#ifdef __CUDACC__
#define SP_INLINE __host__ __device__ __forceinline__
#else
#define SP_INLINE inline __attribute__((always_inline))
#endif

namespace sp {

template <class T>
SP_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
SP_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
SP_INLINE constexpr T clamp(T value, T lowest, T highest) {
  return min(max(value, lowest), highest);
}

SP_INLINE bool is_finite(float value) { return fabsf(value) <= FLT_MAX; }

// For count >= 0 and size > 0.
template <class T>
SP_INLINE constexpr T ceil_div(T count, T size) {
  return (count + size - 1) / size;
}

template <class T>
SP_INLINE constexpr T round_up(T count, T multiple) {
  return ceil_div(count, multiple) * multiple;
}

// The integers from `begin` up to, but without, `end`.
struct alignas(8) Span {
  int32_t begin;
  int32_t end;

  SP_INLINE int32_t size() const { return end - begin; }
  SP_INLINE bool empty() const { return end <= begin; }
};

}  // namespace sp
