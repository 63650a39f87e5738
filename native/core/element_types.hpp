// IEEE binary16 as a storage type.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/arithmetic.hpp"

namespace sp {

struct Half {
  uint16_t bits;
};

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

}  // namespace sp
