// The element types of a user's kernels. The two of 16 bits convert to and from float.
#pragma once

#include <cstdint>

#include "core/element_types.hpp"

#ifdef SP_CUDA_KERNELS
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#endif

namespace plugin::SP_TARGET {

#ifdef SP_CUDA_KERNELS
using Float16 = __half;
#else
struct Float16 {
  uint16_t bits;

  Float16() = default;
  SP_INLINE operator float() const { return sp::to_float(sp::Half{bits}); }
  SP_INLINE Float16(float value) : bits(sp::to_half(value).bits) {}
};
#endif

struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  SP_INLINE operator float() const { return sp::to_float(sp::BFloat16{bits}); }

  // Rounds half to even.
  SP_INLINE BFloat16(float value) {
    const auto wide = sp::bit_cast<uint32_t>(value);
    const bool is_nan = (wide & 0x7FFF'FFFFU) > 0x7F80'0000U;
    bits = static_cast<uint16_t>(is_nan ? 0x7FFFU : (wide + 0x7FFFU + (wide >> 16 & 1U)) >> 16);
  }
};

// One byte of a type that has no arithmetic here, by TensorRT's number for it.
template <sp_type kType>
struct Encoded {
  uint8_t bits;
};

template <class T>
constexpr sp_type kTypeCode = sp::kTypeCode<T>;
template <>
inline constexpr sp_type kTypeCode<Float16> = SP_FLOAT16;
template <>
inline constexpr sp_type kTypeCode<BFloat16> = SP_BFLOAT16;
template <>
inline constexpr sp_type kTypeCode<bool> = SP_BOOL;
template <>
inline constexpr sp_type kTypeCode<uint8_t> = SP_UINT8;
template <sp_type kType>
inline constexpr sp_type kTypeCode<Encoded<kType>> = kType;

}  // namespace plugin::SP_TARGET
