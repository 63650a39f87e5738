// Checks on the pointers that callers pass.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arithmetic.hpp"

namespace sp {

template <class T>
SP_INLINE bool is_aligned(const T* pointer, size_t alignment) {
  return reinterpret_cast<uintptr_t>(pointer) % alignment == 0;
}

// Whether `count` objects could be at `pointer`. No objects need no pointer.
template <class T>
bool is_valid_pointer(const T* pointer, int64_t count = 1) {
  return count == 0 || (count > 0 && pointer != nullptr && is_aligned(pointer, alignof(T)));
}

}  // namespace sp
