// The primitives that an instruction set must supply, here for any processor. Every other version
// gives the same bits, though its vectors may be wider.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/element_types.hpp"

namespace sp::portable {

constexpr int kVectorBytes = 16;
constexpr int kLanes = 4;  // of Floats and Ints
using Floats = float __attribute__((vector_size(kVectorBytes)));
using Ints = int32_t __attribute__((vector_size(kVectorBytes)));
using Shorts = int16_t __attribute__((vector_size(kVectorBytes)));
using Bytes = int8_t __attribute__((vector_size(kVectorBytes)));

// a * b + c, rounded once.
inline Floats multiply_add(Floats a, Floats b, Floats c) {
  for (int lane = 0; lane < kLanes; ++lane) c[lane] = fmaf(a[lane], b[lane], c[lane]);
  return c;
}

// Keeps the compiler from loading a vector again for each use, where it would.
template <class Vector>
SP_INLINE Vector in_register(Vector values) {
  return values;
}

// For narrowing to int8. Rounds half to even and saturates. NaN gives zero.
SP_INLINE Ints quantize(Floats values) {
  constexpr float kDropsFraction = 0x1.8p23F;
  const Floats lowest = Floats{} + INT8_MIN;
  const Floats highest = Floats{} + INT8_MAX;
  const Floats raised = values > lowest ? values : lowest;
  const Floats rounded = (raised < highest ? raised : highest) + kDropsFraction - kDropsFraction;
  return __builtin_convertvector(rounded, Ints) & (values == values);
}

// Adds the upper half of the lanes to the lower, until one is left.
SP_INLINE float sum_of_lanes(Floats values) {
  return (values[0] + values[2]) + (values[1] + values[3]);
}

// Bit i says whether lane i of `a` is below that of `b`. NaN is neither below nor above.
SP_INLINE uint32_t lanes_below(Floats a, Floats b) {
  const Ints bits = (a < b) & Ints{1, 2, 4, 8};
  return static_cast<uint32_t>((bits[0] | bits[2]) | (bits[1] | bits[3]));
}

// Float16 conversions are long. Inlined into the unrolled loops, they would treble the build's
// time.
__attribute__((noinline)) inline Floats load_widened(const Half* from) {
  Floats values = {};
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = to_float(from[lane]);
  return values;
}

SP_INLINE Floats load_widened(const BFloat16* from) {
  return Floats{to_float(from[0]), to_float(from[1]), to_float(from[2]), to_float(from[3])};
}

SP_INLINE Ints load_widened(const int8_t* from) { return Ints{from[0], from[1], from[2], from[3]}; }

__attribute__((noinline)) inline void store_narrowed(Half* to, Floats values) {
  for (int lane = 0; lane < kLanes; ++lane) to[lane] = to_half(values[lane]);
}

// Keeps the upper half of each lane.
SP_INLINE void store_truncated(BFloat16* to, Ints bits) {
  for (int lane = 0; lane < kLanes; ++lane) to[lane].bits = static_cast<uint16_t>(bits[lane] >> 16);
}

// The values are within int8's range.
SP_INLINE void store_narrowed(int8_t* to, Ints values) {
  for (int lane = 0; lane < kLanes; ++lane) to[lane] = static_cast<int8_t>(values[lane]);
}

// An aligned store that need not first read its cache line. The other function makes such stores
// visible to other threads.
SP_INLINE void store_past_cache(void* to, Ints values) { memcpy(to, &values, sizeof values); }
SP_INLINE void finish_stores_past_cache() {}

// Lanes 0, 2, 4... of `low`, then those of `high`.
template <class Vector>
SP_INLINE Vector even_lanes(Vector low, Vector high) {
  constexpr int kHalf = sizeof low / sizeof low[0] / 2;
  Vector evens = {};
  for (int lane = 0; lane < kHalf; ++lane) {
    evens[lane] = low[2 * lane];
    evens[kHalf + lane] = high[2 * lane];
  }
  return evens;
}

// One expression, because storing lane by lane gives each step a slot of its own on the stack.
template <int kFirst, class Vector, size_t... kLane>
SP_INLINE Vector alternate(Vector a, Vector b, std::index_sequence<kLane...>) {
  return Vector{(kLane % 2 == 0 ? a[kFirst + kLane / 2] : b[kFirst + kLane / 2])...};
}

// A part is 16 bytes of a vector. In each, the two vectors' lanes alternate: the lower half of them
// in `first`, and the upper half in `second`.
template <class Vector>
SP_INLINE void interleave_parts(Vector& first, Vector& second) {
  constexpr int kCount = sizeof first / sizeof first[0];
  const Vector a = first, b = second;
  first = alternate<0>(a, b, std::make_index_sequence<kCount>{});
  second = alternate<kCount / 2>(a, b, std::make_index_sequence<kCount>{});
}

// Part i of the vector lies at the address part(i).
template <class Address>
SP_INLINE Ints load_parts(Address part) {
  Ints values;
  memcpy(&values, part(0), sizeof values);
  return values;
}

template <class Address>
SP_INLINE void store_parts(Address part, Ints values) {
  memcpy(part(0), &values, sizeof values);
}

template <class Vector>
SP_INLINE void transpose(Vector (&rows)[kLanes]) {
  const Vector a = rows[0], b = rows[1], c = rows[2], d = rows[3];
  for (int row = 0; row < kLanes; ++row) rows[row] = Vector{a[row], b[row], c[row], d[row]};
}

}  // namespace sp::portable
