// Elements that a thread loads, combines and stores together.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/element_types.hpp"
#include "cuda/platform.cuh"

#define SP_DEVICE __device__ __forceinline__

template <>
inline constexpr sp_type sp::kTypeCode<__half> = SP_FLOAT16;

namespace sp::cuda {

constexpr int kWideBytes = 16;

template <class T>
constexpr int kWide = kWideBytes / sizeof(T);

// Narrow elements stay in 32-bit words, which is how registers hold them.
struct Int8x4 {
  uint32_t bits;
};

template <class T>
using PairOf = std::conditional_t<std::is_same_v<T, BFloat16>, BFloat16x2, __half2>;

template <class T>
using WordOf =
    std::conditional_t<sizeof(T) == 1, Int8x4, std::conditional_t<sizeof(T) == 2, PairOf<T>, T>>;

template <class T, int N>
struct alignas(min<int>(N * sizeof(T), kWideBytes)) Pack {
  using Word = std::conditional_t<N == 1, T, WordOf<T>>;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): where a word is one element, the quotient is 1
  static constexpr int kPerWord = sizeof(Word) / sizeof(T);
  static constexpr int kWords = N / kPerWord;
  Word words[kWords];
};

template <int N>
using Floats = Pack<float, N>;

// The bits of a pack, in the type that the compiler moves with one instruction.
template <int kBytes>
using Bits = std::conditional_t<
    kBytes == 16, uint4,
    std::conditional_t<kBytes == 8, uint2,
                       std::conditional_t<kBytes == 4, uint32_t,
                                          std::conditional_t<kBytes == 2, uint16_t, uint8_t>>>>;

template <int N, class T>
SP_DEVICE Pack<T, N> load(const T* source) {
  using Part = Bits<alignof(Pack<T, N>)>;
  Part parts[sizeof(Pack<T, N>) / sizeof(Part)];
#pragma unroll
  for (unsigned i = 0; i < sizeof parts / sizeof(Part); ++i) {
    parts[i] = reinterpret_cast<const Part*>(source)[i];
  }
  return bit_cast<Pack<T, N>>(parts);
}

template <class T, int N>
SP_DEVICE void store(T* global, const Pack<T, N>& pack) {
  using Whole = Bits<sizeof pack>;
  store_whole(reinterpret_cast<Whole*>(global), bit_cast<Whole>(pack));
}

using sp::to_float;
SP_DEVICE float to_float(float value) { return value; }
SP_DEVICE float to_float(__half value) { return __half2float(value); }
SP_DEVICE float to_float(int8_t value) { return value; }

template <class T>
SP_DEVICE T from_float(float value) {
  if constexpr (std::is_same_v<T, int8_t>) {
    return static_cast<int8_t>(round_to_int8(value));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return {static_cast<uint16_t>(round_to_bfloat16(value, 0).bits)};
  } else {
    return static_cast<T>(value);
  }
}

template <class T, int N>
SP_DEVICE Floats<N> to_floats(const Pack<T, N>& pack) {
  Floats<N> result;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const auto word = pack.words[i / Pack<T, N>::kPerWord];
    if constexpr (Pack<T, N>::kPerWord == 4) {
      // Placing the biased byte in the mantissa of 2^23 avoids the slow conversion unit.
      const uint32_t bits = __byte_perm(word.bits ^ 0x8080'8080U, 0x4B00'0000U, 0x7440U + i % 4);
      result.words[i] = bit_cast<float>(bits) - (0x1p23F + 128);
    } else if constexpr (std::is_same_v<typename Pack<T, N>::Word, BFloat16x2>) {
      result.words[i] = bit_cast<float>(i % 2 == 0 ? word.bits << 16 : word.bits & 0xFFFF'0000U);
    } else if constexpr (Pack<T, N>::kPerWord == 2) {
      result.words[i] = i % 2 == 0 ? __low2float(word) : __high2float(word);
    } else {
      result.words[i] = to_float(word);
    }
  }
  return result;
}

template <class T, int N>
SP_DEVICE Pack<T, N> from_floats(const Floats<N>& floats) {
  Pack<T, N> result;
#pragma unroll
  for (int i = 0; i < Pack<T, N>::kWords; ++i) {
    const float* values = floats.words + i * Pack<T, N>::kPerWord;
    if constexpr (Pack<T, N>::kPerWord == 4) {
      const uint32_t low = __byte_perm(round_to_int8(values[0]), round_to_int8(values[1]), 0x40);
      const uint32_t high = __byte_perm(round_to_int8(values[2]), round_to_int8(values[3]), 0x40);
      result.words[i] = {__byte_perm(low, high, 0x5410)};
    } else if constexpr (std::is_same_v<typename Pack<T, N>::Word, BFloat16x2>) {
      result.words[i] = round_to_bfloat16(values[0], values[1]);
    } else if constexpr (Pack<T, N>::kPerWord == 2) {
      result.words[i] = __floats2half2_rn(values[0], values[1]);
    } else {
      result.words[i] = from_float<T>(values[0]);
    }
  }
  return result;
}

template <class T, int N>
SP_DEVICE Pack<T, N> filled(float value) {
  Floats<N> floats;
#pragma unroll
  for (float& element : floats.words) element = value;
  return from_floats<T>(floats);
}

SP_DEVICE int8_t maximum(int8_t a, int8_t b) { return max(a, b); }
SP_DEVICE Int8x4 maximum(Int8x4 a, Int8x4 b) { return {__vmaxs4(a.bits, b.bits)}; }

template <class T, int N>
SP_DEVICE Pack<T, N> maximum(Pack<T, N> a, const Pack<T, N>& b) {
#pragma unroll
  for (int i = 0; i < Pack<T, N>::kWords; ++i) a.words[i] = maximum(a.words[i], b.words[i]);
  return a;
}

template <int N>
SP_DEVICE Floats<N> add_scaled(Floats<N> sum, float weight, const Floats<N>& values) {
#pragma unroll
  for (int i = 0; i < N; ++i) sum.words[i] = fmaf(weight, values.words[i], sum.words[i]);
  return sum;
}

// Zeroes the elements from `channels` on, which are a format's padding.
template <class T, int N>
SP_DEVICE Pack<T, N> without_padding(Pack<T, N> pack, int32_t channels) {
  if (channels >= N) return pack;
  using Word = typename Pack<T, N>::Word;
#pragma unroll
  for (int i = 0; i < Pack<T, N>::kWords; ++i) {
    const int kept = clamp(channels - i * Pack<T, N>::kPerWord, 0, Pack<T, N>::kPerWord);
    const auto mask = static_cast<uint32_t>((uint64_t{1} << (8 * sizeof(T) * kept)) - 1);
    using WordBits = Bits<sizeof(Word)>;
    pack.words[i] = bit_cast<Word>(static_cast<WordBits>(bit_cast<WordBits>(pack.words[i]) & mask));
  }
  return pack;
}

}  // namespace sp::cuda
