// Turns a value known at run time into a constant, outside the loops that depend on it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/arithmetic.hpp"

// For a lambda in an inner loop, after its parameters.
#define SP_INLINE_LAMBDA __attribute__((always_inline))

namespace sp::SP_TARGET {

template <int kValue>
using Constant = std::integral_constant<int, kValue>;

// Calls body(Constant<count>{}), for a count from kLowest to kHighest.
template <int kHighest, int kLowest = 1, class Body>
SP_INLINE void with_constant(int32_t count, Body&& body) {
  if constexpr (kLowest < kHighest) {
    if (count != kLowest) return with_constant<kHighest, kLowest + 1>(count, body);
  }
  body(Constant<kLowest>{});
}

// The same, except that a count above kHighest is passed as it is.
template <int kHighest, class Body>
SP_INLINE void with_constant_if_small(int32_t count, Body&& body) {
  if (count > kHighest) return body(count);
  with_constant<kHighest>(count, body);
}

// Passes a type that cannot be passed as a value.
template <class T>
struct Tag {
  using Type = T;
};

}  // namespace sp::SP_TARGET
