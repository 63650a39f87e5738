// Where a float32 result is too large for the type in which it is stored.
#pragma once

#include <cmath>

#include "core/element_types.hpp"

namespace sp {

// The smallest size that rounds to infinity. Int8 saturates instead.
template <class T>
SP_INLINE constexpr float overflow_threshold() {
  if (kTypeCode<T> == SP_FLOAT16) return 65520;
  return kTypeCode<T> == SP_BFLOAT16 ? 0x1.ffp127F : INFINITY;
}

}  // namespace sp
