// The vocabulary of the CPU kernels: the compiler's vector types and operators, one instruction
// set's primitives, and what follows from them. No pointer needs more than its element's alignment.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/element_types.hpp"

#include SP_PRIMITIVES

namespace sp::SP_TARGET {

constexpr int kCacheLine = 64;
constexpr int kPartBytes = 16;

template <class Vector>
using LaneOf = std::decay_t<decltype(std::declval<Vector>()[0])>;

template <class Vector>
constexpr int kLanesOf = sizeof(Vector) / sizeof(LaneOf<Vector>);

template <class Vector>
SP_INLINE Vector broadcast(LaneOf<Vector> value) {
  return value - Vector{};  // a sum would lose the sign of -0
}

template <class Vector>
SP_INLINE Vector lane_numbers() {
  Vector numbers = {};
  for (int lane = 0; lane < kLanesOf<Vector>; ++lane) numbers[lane] = LaneOf<Vector>(lane);
  return numbers;
}

// Zero in all but the first `count` lanes. `count` may be out of range on either side.
template <class Vector>
SP_INLINE Vector keep_first(int64_t count, Vector values) {
  using Mask = decltype(values < values);
  const auto limit = static_cast<LaneOf<Mask>>(clamp<int64_t>(count, 0, kLanesOf<Vector>));
  return Vector(Mask(values) & (lane_numbers<Mask>() < limit));
}

template <class Vector>
SP_INLINE Vector load_bits(const void* from) {
  Vector values;
  memcpy(&values, from, sizeof values);
  return values;
}

template <class Vector>
SP_INLINE void store_bits(void* to, Vector values) {
  memcpy(to, &values, sizeof values);
}

// Rounds half to even. A NaN is made quiet instead, since rounding could carry out of its payload,
// and truncating could leave none.
SP_INLINE void store_narrowed(BFloat16* to, Floats values) {
  using Bits = uint32_t __attribute__((vector_size(kVectorBytes)));
  const auto bits = Bits(values);
  const Bits rounded = bits + 0x7FFF + ((bits >> 16) & 1);
  store_truncated(to, Ints(values == values ? rounded : bits | 0x0040'0000));
}

// Each even lane gets the lane after it, and each odd one zero.
template <class Vector>
SP_INLINE Vector next_lanes(Vector values) {
  constexpr int kBytes = sizeof(LaneOf<Vector>);
  using Pair = std::conditional_t<kBytes == 4, uint64_t,
                                  std::conditional_t<kBytes == 2, uint32_t, uint16_t>>;
  typedef Pair Pairs __attribute__((vector_size(kVectorBytes)));  // GCC ignores it on an alias here
  return Vector(Pairs(values) >> 8 * kBytes);
}

// Transposes each part of the rows as a square of its own, which suits lanes of any width.
template <class Vector, int kSide>
SP_INLINE void transpose_parts(Vector (&rows)[kSide]) {
  static_assert(kSide * sizeof(LaneOf<Vector>) == kPartBytes);
  constexpr int kRounds = __builtin_ctz(kSide);
#pragma GCC unroll 4
  for (int round = 1; round <= kRounds; ++round) {
    const int apart = kSide >> round;
#pragma GCC unroll 16
    for (int row = 0; row < kSide; ++row) {
      if ((row & apart) == 0) interleave_parts(rows[row], rows[row + apart]);
    }
  }
}

// ---- Keys: integers that are ordered as our maximum orders floats ----
//
// The instruction sets' own maximums disagree on NaN and on zeros. As keys, -0 is below +0, every
// NaN is above infinity, and the maximum is one integer instruction. Zero is its own key.

// Keys as wide as the elements, so that narrower types fill a vector with more of them.
template <class T>
using KeysFor =
    std::conditional_t<sizeof(T) == 4, Ints, std::conditional_t<sizeof(T) == 2, Shorts, Bytes>>;

template <class Keys>
SP_INLINE Keys lowest_keys() {
  return broadcast<Keys>(std::numeric_limits<LaneOf<Keys>>::min());
}

// From the bits of elements of type T.
template <class T, class Keys>
SP_INLINE Keys to_keys(Keys bits) {
  using Key = LaneOf<Keys>;
  if constexpr (sizeof(Key) == 1) return bits;
  constexpr auto kMagnitude = static_cast<Key>(sizeof(Key) == 4 ? 0x7FFF'FFFF : 0x7FFF);
  constexpr uint32_t kNarrowNan = std::is_same_v<T, BFloat16> ? 0xFF81 : 0xFC01;
  constexpr auto kFirstNegativeNan = static_cast<Key>(sizeof(Key) == 4 ? 0xFF80'0001 : kNarrowNan);
  return (bits & kMagnitude) ^ (bits < kFirstNegativeNan);
}

template <class Keys>
SP_INLINE Keys from_keys(Keys keys) {
  using Key = LaneOf<Keys>;
  if constexpr (sizeof(Key) == 1) return keys;
  constexpr auto kMagnitude = static_cast<Key>(sizeof(Key) == 4 ? 0x7FFF'FFFF : 0x7FFF);
  return keys ^ ((keys < 0) & kMagnitude);
}

template <class Keys>
SP_INLINE Keys maximum(Keys a, Keys b) {
  return a < b ? b : a;
}

template <class Keys>
SP_INLINE Keys minimum(Keys a, Keys b) {
  return b < a ? b : a;
}

// ---- Elements of any type, as Floats or as keys ----
//
// Integer vectors hold keys. An array of the vector's own integers holds keys already.

template <class Vector, class T>
SP_INLINE Vector load(const T* from) {
  if constexpr (std::is_same_v<T, LaneOf<Vector>>) {
    return load_bits<Vector>(from);
  } else if constexpr (sizeof(T) == sizeof(LaneOf<Vector>)) {
    return to_keys<T>(in_register(load_bits<Vector>(from)));
  } else if constexpr (std::is_same_v<T, int8_t>) {
    return __builtin_convertvector(load_widened(from), Vector);
  } else if constexpr (std::is_same_v<Vector, Ints>) {
    return to_keys<float>(Ints(load_widened(from)));
  } else {
    return load_widened(from);
  }
}

template <class Vector, class T>
SP_INLINE void store(T* to, Vector values) {
  if constexpr (std::is_same_v<T, LaneOf<Vector>>) {
    store_bits(to, values);
  } else if constexpr (sizeof(T) == sizeof(LaneOf<Vector>)) {
    store_bits(to, from_keys(values));
  } else if constexpr (std::is_same_v<T, int8_t> && std::is_same_v<Vector, Floats>) {
    store_narrowed(to, quantize(values));
  } else if constexpr (sizeof(T) == 2 && std::is_same_v<Vector, Ints>) {
    store_narrowed(to, Floats(from_keys(values)));
  } else {
    store_narrowed(to, values);
  }
}

// The maximum of `count` vectors, `step` elements apart.
template <class Keys, class T, class Count>
SP_INLINE Keys maximum_along(const T* from, Count count, int64_t step) {
  Keys best = load<Keys>(from);
  for (int32_t index = 1; index < count; ++index) {
    best = maximum(best, load<Keys>(from + index * step));
  }
  return best;
}

// `count` elements that lie `step` apart, then zeros.
template <class Vector, class T>
__attribute__((noinline)) Vector gather(const T* from, int64_t count, int64_t step = 1) {
  T elements[kLanesOf<Vector>] = {};
  for (int lane = 0; lane < kLanesOf<Vector> && lane < count; ++lane) {
    elements[lane] = from[lane * step];
  }
  return load<Vector>(elements);
}

// As load and store, for the first `count` elements. The others are loaded as zeros.
#ifdef SP_HAS_MASKED_ACCESS
template <class Vector, class T>
SP_INLINE Vector load_first(const T* from, int64_t count) {
  T elements[kVectorBytes / sizeof(T)];
  store_bits(elements,
             load_first_bytes(from, clamp<int64_t>(count, 0, kLanesOf<Vector>) * sizeof(T)));
  return load<Vector>(elements);
}

template <class Vector, class T>
SP_INLINE void store_first(T* to, int64_t count, Vector values) {
  T elements[kVectorBytes / sizeof(T)] = {};
  store(elements, values);
  store_first_bytes(to, clamp<int64_t>(count, 0, kLanesOf<Vector>) * sizeof(T),
                    load_bits<Bytes>(elements));
}
#else
template <class Vector, class T>
SP_INLINE Vector load_first(const T* from, int64_t count) {
  return gather<Vector>(from, count);
}

template <class Vector, class T>
__attribute__((noinline)) void store_first(T* to, int64_t count, Vector values) {
  T elements[kLanesOf<Vector>] = {};
  store(elements, values);
  for (int lane = 0; lane < kLanesOf<Vector> && lane < count; ++lane) to[lane] = elements[lane];
}
#endif

// As load and store, for a buffer that has only `remaining` elements left.
template <class Vector, class T>
SP_INLINE Vector load_within(const T* from, int64_t remaining) {
  if (__builtin_expect(remaining >= kLanesOf<Vector>, 1)) return load<Vector>(from);
  return load_first<Vector>(from, remaining);
}

template <class Vector, class T>
SP_INLINE void store_within(T* to, int64_t remaining, Vector values) {
  if (__builtin_expect(remaining >= kLanesOf<Vector>, 1)) return store(to, values);
  store_first(to, remaining, values);
}

}  // namespace sp::SP_TARGET
