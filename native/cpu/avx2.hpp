// The primitives for AVX2 with FMA and F16C. portable.hpp says what each one does.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "core/element_types.hpp"

namespace sp::avx2 {

constexpr int kVectorBytes = 32;
constexpr int kLanes = 8;
using Floats = float __attribute__((vector_size(kVectorBytes)));
using Ints = int32_t __attribute__((vector_size(kVectorBytes)));
using Shorts = int16_t __attribute__((vector_size(kVectorBytes)));
using Bytes = int8_t __attribute__((vector_size(kVectorBytes)));

SP_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

template <class Vector>
SP_INLINE Vector in_register(Vector values) {
  __asm__("" : "+x"(values));
  return values;
}

// Narrowing saturates the rest, and what is too low to convert becomes the lowest integer.
SP_INLINE Ints quantize(Floats values) {
  return Ints(_mm256_cvtps_epi32(_mm256_min_ps(values, _mm256_set1_ps(INT8_MAX)))) &
         (values == values);
}

SP_INLINE float sum_of_lanes(Floats values) {
  const __m128 fours = _mm256_castps256_ps128(values) + _mm256_extractf128_ps(values, 1);
  const __m128 twos = fours + _mm_movehl_ps(fours, fours);
  return twos[0] + twos[1];
}

SP_INLINE uint32_t lanes_below(Floats a, Floats b) {
  return static_cast<uint32_t>(_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)));
}

SP_INLINE Floats load_widened(const Half* from) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from)));
}

SP_INLINE Floats load_widened(const BFloat16* from) {
  const __m128i bits = _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from));
  return Floats(_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16));
}

SP_INLINE Ints load_widened(const int8_t* from) {
  return Ints(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}

SP_INLINE void store_narrowed(Half* to, Floats values) {
  _mm_storeu_si128(reinterpret_cast<__m128i_u*>(to),
                   _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

SP_INLINE void store_truncated(BFloat16* to, Ints bits) {
  const auto upper = __m256i(bits >> 16);
  _mm_storeu_si128(
      reinterpret_cast<__m128i_u*>(to),
      _mm_packs_epi32(_mm256_castsi256_si128(upper), _mm256_extracti128_si256(upper, 1)));
}

SP_INLINE void store_narrowed(int8_t* to, Ints values) {
  const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(__m256i(values)),
                                         _mm256_extracti128_si256(__m256i(values), 1));
  _mm_storeu_si64(to, _mm_packs_epi16(shorts, shorts));
}

SP_INLINE void store_past_cache(void* to, Ints values) {
  _mm256_stream_si256(static_cast<__m256i*>(to), __m256i(values));
}

SP_INLINE void finish_stores_past_cache() { _mm_sfence(); }

// Shuffles and packs work within 128-bit halves, which leaves the middle quarters exchanged.
SP_INLINE __m256i in_order(__m256i quarters) { return _mm256_permute4x64_epi64(quarters, 0xD8); }

SP_INLINE Ints even_lanes(Ints low, Ints high) {
  return Ints(in_order(__m256i(_mm256_shuffle_ps(__m256(low), __m256(high), 0x88))));
}

SP_INLINE Shorts even_lanes(Shorts low, Shorts high) {
  return Shorts(
      in_order(_mm256_packus_epi32(__m256i(Ints(low) & 0xFFFF), __m256i(Ints(high) & 0xFFFF))));
}

SP_INLINE Bytes even_lanes(Bytes low, Bytes high) {
  return Bytes(
      in_order(_mm256_packus_epi16(__m256i(Shorts(low) & 0xFF), __m256i(Shorts(high) & 0xFF))));
}

template <class Vector>
SP_INLINE void interleave_parts(Vector& first, Vector& second) {
  const auto a = __m256i(first), b = __m256i(second);
  if constexpr (sizeof first[0] == 1) {
    first = Vector(_mm256_unpacklo_epi8(a, b));
    second = Vector(_mm256_unpackhi_epi8(a, b));
  } else if constexpr (sizeof first[0] == 2) {
    first = Vector(_mm256_unpacklo_epi16(a, b));
    second = Vector(_mm256_unpackhi_epi16(a, b));
  } else {
    first = Vector(_mm256_unpacklo_epi32(a, b));
    second = Vector(_mm256_unpackhi_epi32(a, b));
  }
}

template <class Address>
SP_INLINE Ints load_parts(Address part) {
  return Ints(_mm256_loadu2_m128i(reinterpret_cast<const __m128i_u*>(part(1)),
                                  reinterpret_cast<const __m128i_u*>(part(0))));
}

template <class Address>
SP_INLINE void store_parts(Address part, Ints values) {
  _mm256_storeu2_m128i(reinterpret_cast<__m128i_u*>(part(1)), reinterpret_cast<__m128i_u*>(part(0)),
                       __m256i(values));
}

template <class Vector>
SP_INLINE void transpose(Vector (&rows)[kLanes]) {
  __m256i pairs[kLanes];
  __m256i fours[kLanes];
#pragma GCC unroll 4
  for (int row = 0; row < kLanes; row += 2) {
    pairs[row] = _mm256_unpacklo_epi32(__m256i(rows[row]), __m256i(rows[row + 1]));
    pairs[row + 1] = _mm256_unpackhi_epi32(__m256i(rows[row]), __m256i(rows[row + 1]));
  }
#pragma GCC unroll 4
  for (int row = 0; row < kLanes; row += 4) {
    fours[row] = _mm256_unpacklo_epi64(pairs[row], pairs[row + 2]);
    fours[row + 1] = _mm256_unpackhi_epi64(pairs[row], pairs[row + 2]);
    fours[row + 2] = _mm256_unpacklo_epi64(pairs[row + 1], pairs[row + 3]);
    fours[row + 3] = _mm256_unpackhi_epi64(pairs[row + 1], pairs[row + 3]);
  }
#pragma GCC unroll 4
  for (int row = 0; row < 4; ++row) {
    rows[row] =
        Vector(_mm256_inserti128_si256(fours[row], _mm256_castsi256_si128(fours[row + 4]), 1));
    rows[row + 4] = Vector(_mm256_permute2x128_si256(fours[row], fours[row + 4], 0x31));
  }
}

}  // namespace sp::avx2
