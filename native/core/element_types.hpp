// The types in which tensors are stored, and the choice among them.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/arithmetic.hpp"
#include "safe_plugins.h"

namespace sp {

// IEEE binary16.
struct Half {
  uint16_t bits;
};

// The upper half of a float32.
struct BFloat16 {
  uint16_t bits;
};

// The first is in the lower half.
struct BFloat16x2 {
  uint32_t bits;
};

template <class T>
constexpr sp_type kTypeCode = T::kIsNoElementType;
template <>
inline constexpr sp_type kTypeCode<float> = SP_FLOAT32;
template <>
inline constexpr sp_type kTypeCode<Half> = SP_FLOAT16;
template <>
inline constexpr sp_type kTypeCode<BFloat16> = SP_BFLOAT16;
template <>
inline constexpr sp_type kTypeCode<int8_t> = SP_INT8;
template <>
inline constexpr sp_type kTypeCode<int32_t> = SP_INT32;
template <>
inline constexpr sp_type kTypeCode<int64_t> = SP_INT64;

// Calls body(T{}) for the one of these types that has this code. Only they are compiled.
template <class T, class... Others, class Body>
inline __attribute__((always_inline)) auto with_type([[maybe_unused]] sp_type type, Body&& body) {
  if constexpr (sizeof...(Others) == 0) {
    return body(T{});
  } else {
    return type == kTypeCode<T> ? body(T{}) : with_type<Others...>(type, body);
  }
}

template <class To, class From>
SP_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

SP_INLINE float to_float(Half value) {
  const uint32_t sign = (value.bits & 0x8000U) << 16;
  const uint32_t magnitude = value.bits & 0x7FFFU;
  if (magnitude < 0x400U) {  // subnormal: a count of 2^-24
    return bit_cast<float>(sign | bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
  }
  const uint32_t exponent_shift = magnitude < 0x7C00U ? 127 - 15 : 255 - 31;
  return bit_cast<float>(sign | ((magnitude << 13) + (exponent_shift << 23)));
}

SP_INLINE float to_float(BFloat16 value) { return bit_cast<float>(uint32_t{value.bits} << 16); }

// Rounds half to even.
SP_INLINE Half to_half(float value) {
  const auto wide = bit_cast<uint32_t>(value);
  const uint32_t magnitude = wide & 0x7FFF'FFFFU;
  uint32_t narrow = magnitude > 0x7F80'0000U ? 0x7E00U : 0x7C00U;
  if (magnitude < 0x3880'0000U) {  // subnormal: adding 0.5 leaves a count of 2^-24
    narrow = bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5F) & 0x7FFU;
  } else if (magnitude < 0x4780'0000U) {
    narrow = (magnitude - ((127U - 15U) << 23) + 0xFFFU + (magnitude >> 13 & 1U)) >> 13;
  }
  return {static_cast<uint16_t>((wide >> 16 & 0x8000U) | narrow)};
}

}  // namespace sp
