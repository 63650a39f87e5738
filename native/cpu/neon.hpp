// The primitives for aarch64's NEON. portable.hpp says what each one does.
#pragma once

#include <arm_neon.h>

#include <cstdint>
#include <cstring>

#include "core/element_types.hpp"

namespace sp::neon {

constexpr int kVectorBytes = 16;
constexpr int kLanes = 4;
using Floats = float __attribute__((vector_size(kVectorBytes)));
using Ints = int32_t __attribute__((vector_size(kVectorBytes)));
using Shorts = int16_t __attribute__((vector_size(kVectorBytes)));
using Bytes = int8_t __attribute__((vector_size(kVectorBytes)));

SP_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

// No NEON arithmetic takes an operand from memory, so nothing is loaded twice.
template <class Vector>
SP_INLINE Vector in_register(Vector values) {
  return values;
}

// The conversion saturates and gives zero for NaN. Narrowing saturates the rest.
SP_INLINE Ints quantize(Floats values) { return vcvtnq_s32_f32(values); }

SP_INLINE float sum_of_lanes(Floats values) {
  return vpadds_f32(vadd_f32(vget_low_f32(values), vget_high_f32(values)));
}

SP_INLINE uint32_t lanes_below(Floats a, Floats b) {
  return vaddvq_u32(vandq_u32(vcltq_f32(a, b), uint32x4_t{1, 2, 4, 8}));
}

SP_INLINE Floats load_widened(const Half* from) {
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&from->bits)));
}

SP_INLINE Floats load_widened(const BFloat16* from) {
  return vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(&from->bits), 16));
}

SP_INLINE Ints load_widened(const int8_t* from) {
  uint32_t four = 0;
  memcpy(&four, from, sizeof four);
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(four))));
}

SP_INLINE void store_narrowed(Half* to, Floats values) {
  vst1_u16(&to->bits, vreinterpret_u16_f16(vcvt_f16_f32(values)));
}

SP_INLINE void store_truncated(BFloat16* to, Ints bits) {
  vst1_u16(&to->bits, vshrn_n_u32(vreinterpretq_u32_s32(bits), 16));
}

SP_INLINE void store_narrowed(int8_t* to, Ints values) {
  const int16x4_t shorts = vqmovn_s32(values);
  const int8x8_t bytes = vqmovn_s16(vcombine_s16(shorts, shorts));
  const uint32_t four = vget_lane_u32(vreinterpret_u32_s8(bytes), 0);
  memcpy(to, &four, sizeof four);
}

// Arm's cores notice a stream of whole lines by themselves.
SP_INLINE void store_past_cache(void* to, Ints values) {
  vst1q_s32(static_cast<int32_t*>(to), values);
}
SP_INLINE void finish_stores_past_cache() {}

SP_INLINE Ints even_lanes(Ints low, Ints high) { return vuzp1q_s32(low, high); }
SP_INLINE Shorts even_lanes(Shorts low, Shorts high) { return vuzp1q_s16(low, high); }
SP_INLINE Bytes even_lanes(Bytes low, Bytes high) { return vuzp1q_s8(low, high); }

SP_INLINE int32x4x2_t zip(Ints a, Ints b) { return vzipq_s32(a, b); }
SP_INLINE int16x8x2_t zip(Shorts a, Shorts b) { return vzipq_s16(a, b); }
SP_INLINE int8x16x2_t zip(Bytes a, Bytes b) { return vzipq_s8(a, b); }

template <class Vector>
SP_INLINE void interleave_parts(Vector& first, Vector& second) {
  const auto halves = zip(first, second);
  first = halves.val[0];
  second = halves.val[1];
}

template <class Address>
SP_INLINE Ints load_parts(Address part) {
  return Ints(vld1q_u8(reinterpret_cast<const uint8_t*>(part(0))));
}

template <class Address>
SP_INLINE void store_parts(Address part, Ints values) {
  vst1q_u8(reinterpret_cast<uint8_t*>(part(0)), uint8x16_t(values));
}

template <class Vector>
SP_INLINE void transpose(Vector (&rows)[kLanes]) {
  const int32x4x2_t evens = zip(Ints(rows[0]), Ints(rows[2]));
  const int32x4x2_t odds = zip(Ints(rows[1]), Ints(rows[3]));
  rows[0] = Vector(vzip1q_s32(evens.val[0], odds.val[0]));
  rows[1] = Vector(vzip2q_s32(evens.val[0], odds.val[0]));
  rows[2] = Vector(vzip1q_s32(evens.val[1], odds.val[1]));
  rows[3] = Vector(vzip2q_s32(evens.val[1], odds.val[1]));
}

}  // namespace sp::neon
