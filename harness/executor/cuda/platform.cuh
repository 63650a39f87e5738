// Stands in for native/cuda/platform.cuh, which says what each function does.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/backend.hpp"
#include "core/element_types.hpp"
#include "language.hpp"

namespace sp::cuda {

template <class... Parameters, class... Arguments>
DeviceError start_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                         unsigned shared_bytes, void*, const Arguments&... arguments) {
  auto thread = [&] { kernel(arguments...); };
  const auto call = [](void* closure) { (*static_cast<decltype(thread)*>(closure))(); };
  if (threads % executor::kLanes != 0) executor::fail("bad launch: the number of threads");
  return executor::launch({blocks, 1, 1}, {threads, 1, 1}, shared_bytes, call, &thread);
}

using executor::dynamic_shared;

inline void copy_16_async(void* shared, const void* global) {
  executor::start_copy(shared, global, 16);
}

inline void await_copies() { executor::finish_copies(); }

template <class T>
T* offset_pointer(T* global, uint32_t count, uint32_t stride_bytes = sizeof(T)) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(global) + uint64_t{count} * stride_bytes);
}

template <class Bits>
void store_whole(Bits* global, Bits bits) {
  *global = bits;
}

inline float maximum(float a, float b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return a > b || (a == b && std::signbit(b)) ? a : b;
}

inline __half maximum(__half a, __half b) { return __half(maximum(float{a}, float{b})); }
inline __half2 maximum(__half2 a, __half2 b) { return {maximum(a.x, b.x), maximum(a.y, b.y)}; }

// In arithmetic, so that it shares no mistake with the CPU's rounding of the bits.
inline uint32_t bfloat16_bits(float value) {
  if (std::isnan(value)) return 0x7FFF;
  if (value != 0 && std::isfinite(value)) {
    const float step = std::ldexp(1.0F, max(std::ilogb(value), -126) - 7);
    value = std::nearbyint(value / step) * step;
  }
  return bit_cast<uint32_t>(value) >> 16;
}

inline BFloat16x2 round_to_bfloat16(float low, float high) {
  return {bfloat16_bits(low) | bfloat16_bits(high) << 16};
}

inline BFloat16 maximum(BFloat16 a, BFloat16 b) {
  return {static_cast<uint16_t>(bit_cast<uint32_t>(maximum(to_float(a), to_float(b))) >> 16)};
}

inline BFloat16x2 maximum(BFloat16x2 a, BFloat16x2 b) {
  const auto half = [&](int shift) -> uint32_t {
    return maximum(BFloat16{uint16_t(a.bits >> shift)}, BFloat16{uint16_t(b.bits >> shift)}).bits;
  };
  return {half(0) | half(16) << 16};
}

inline int32_t round_to_int8(float value) {
  if (std::isnan(value)) return 0;
  return static_cast<int32_t>(std::nearbyint(std::fmin(std::fmax(value, -128.0F), 127.0F)));
}

}  // namespace sp::cuda
