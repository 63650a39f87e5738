// The primitives for AVX-512 F, BW, DQ and VL. portable.hpp says what each one does.
#pragma once

// GCC 12 takes the intrinsics' deliberately undefined operands for mistakes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstdint>

#include "core/element_types.hpp"

namespace sp::avx512 {

constexpr int kVectorBytes = 64;
constexpr int kLanes = 16;
using Floats = float __attribute__((vector_size(kVectorBytes)));
using Ints = int32_t __attribute__((vector_size(kVectorBytes)));
using Shorts = int16_t __attribute__((vector_size(kVectorBytes)));
using Bytes = int8_t __attribute__((vector_size(kVectorBytes)));

SP_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

template <class Vector>
SP_INLINE Vector in_register(Vector values) {
  __asm__("" : "+v"(values));
  return values;
}

// Narrowing saturates the rest, and what is too low to convert becomes the lowest integer.
SP_INLINE Ints quantize(Floats values) {
  return Ints(_mm512_maskz_cvtps_epi32(_mm512_cmp_ps_mask(values, values, _CMP_ORD_Q),
                                       _mm512_min_ps(values, _mm512_set1_ps(INT8_MAX))));
}

SP_INLINE uint32_t lanes_below(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }

SP_INLINE float sum_of_lanes(Floats values) {
  const __m256 eights = _mm512_castps512_ps256(values) + _mm512_extractf32x8_ps(values, 1);
  const __m128 fours = _mm256_castps256_ps128(eights) + _mm256_extractf128_ps(eights, 1);
  const __m128 twos = fours + _mm_movehl_ps(fours, fours);
  return twos[0] + twos[1];
}

SP_INLINE Floats load_widened(const Half* from) {
  return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from)));
}

SP_INLINE Floats load_widened(const BFloat16* from) {
  const __m256i bits = _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from));
  return Floats(_mm512_slli_epi32(_mm512_cvtepu16_epi32(bits), 16));
}

SP_INLINE Ints load_widened(const int8_t* from) {
  return Ints(_mm512_cvtepi8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from))));
}

SP_INLINE void store_narrowed(Half* to, Floats values) {
  _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(to),
                      _mm512_maskz_cvtps_ph(UINT16_MAX, values, _MM_FROUND_TO_NEAREST_INT));
}

SP_INLINE void store_truncated(BFloat16* to, Ints bits) {
  _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(to), _mm512_cvtepi32_epi16(__m512i(bits >> 16)));
}

SP_INLINE void store_narrowed(int8_t* to, Ints values) {
  _mm_storeu_si128(reinterpret_cast<__m128i_u*>(to), _mm512_cvtsepi32_epi8(__m512i(values)));
}

// These two replace the loops in vector.hpp. Bytes outside the mask are not accessed. Sanitizers do
// not see masked accesses, so their builds keep the loops, which touch the same bytes.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define SP_HAS_MASKED_ACCESS
#endif

SP_INLINE __mmask64 first_bytes(int64_t count) {
  return _bzhi_u64(UINT64_MAX, static_cast<uint32_t>(count));
}

SP_INLINE Bytes load_first_bytes(const void* from, int64_t count) {
  return Bytes(_mm512_maskz_loadu_epi8(first_bytes(count), from));
}

SP_INLINE void store_first_bytes(void* to, int64_t count, Bytes values) {
  _mm512_mask_storeu_epi8(to, first_bytes(count), __m512i(values));
}

SP_INLINE void store_past_cache(void* to, Ints values) {
  _mm512_stream_si512(static_cast<__m512i*>(to), __m512i(values));
}

SP_INLINE void finish_stores_past_cache() { _mm_sfence(); }

SP_INLINE Ints even_lanes(Ints low, Ints high) {
  const Ints evens = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
  return Ints(_mm512_permutex2var_epi32(__m512i(low), __m512i(evens), __m512i(high)));
}

// Packs work within 128-bit parts, which leaves the two vectors' eighths alternating.
SP_INLINE __m512i in_order(__m512i eighths) {
  return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), eighths);
}

SP_INLINE Shorts even_lanes(Shorts low, Shorts high) {
  return Shorts(
      in_order(_mm512_packus_epi32(__m512i(Ints(low) & 0xFFFF), __m512i(Ints(high) & 0xFFFF))));
}

SP_INLINE Bytes even_lanes(Bytes low, Bytes high) {
  return Bytes(
      in_order(_mm512_packus_epi16(__m512i(Shorts(low) & 0xFF), __m512i(Shorts(high) & 0xFF))));
}

template <class Vector>
SP_INLINE void interleave_parts(Vector& first, Vector& second) {
  const auto a = __m512i(first), b = __m512i(second);
  if constexpr (sizeof first[0] == 1) {
    first = Vector(_mm512_unpacklo_epi8(a, b));
    second = Vector(_mm512_unpackhi_epi8(a, b));
  } else if constexpr (sizeof first[0] == 2) {
    first = Vector(_mm512_unpacklo_epi16(a, b));
    second = Vector(_mm512_unpackhi_epi16(a, b));
  } else {
    first = Vector(_mm512_unpacklo_epi32(a, b));
    second = Vector(_mm512_unpackhi_epi32(a, b));
  }
}

template <class Address>
SP_INLINE Ints load_parts(Address part) {
  const auto at = [&](int index) { return reinterpret_cast<const __m128i_u*>(part(index)); };
  return Ints(_mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu2_m128i(at(1), at(0))),
                                 _mm256_loadu2_m128i(at(3), at(2)), 1));
}

template <class Address>
SP_INLINE void store_parts(Address part, Ints values) {
  const auto at = [&](int index) { return reinterpret_cast<__m128i_u*>(part(index)); };
  _mm256_storeu2_m128i(at(1), at(0), _mm512_castsi512_si256(__m512i(values)));
  _mm256_storeu2_m128i(at(3), at(2), _mm512_extracti64x4_epi64(__m512i(values), 1));
}

// Transposes the squares of 4x4 lanes, and then the squares of 4x4 parts.
template <class Vector>
SP_INLINE void transpose(Vector (&rows)[kLanes]) {
#pragma GCC unroll 4
  for (int row = 0; row < kLanes; row += 4) {
    interleave_parts(rows[row], rows[row + 2]);
    interleave_parts(rows[row + 1], rows[row + 3]);
    interleave_parts(rows[row], rows[row + 1]);
    interleave_parts(rows[row + 2], rows[row + 3]);
  }
  const auto separate_parts = [](Vector& even, Vector& odd) {
    const auto a = __m512i(even), b = __m512i(odd);
    even = Vector(_mm512_shuffle_i32x4(a, b, _MM_SHUFFLE(2, 0, 2, 0)));
    odd = Vector(_mm512_shuffle_i32x4(a, b, _MM_SHUFFLE(3, 1, 3, 1)));
  };
#pragma GCC unroll 4
  for (int row = 0; row < 4; ++row) {
    separate_parts(rows[row], rows[row + 4]);
    separate_parts(rows[row + 8], rows[row + 12]);
    separate_parts(rows[row], rows[row + 8]);
    separate_parts(rows[row + 4], rows[row + 12]);
  }
}

}  // namespace sp::avx512
