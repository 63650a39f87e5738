// Hands out a workspace piece by piece. With no memory it only measures, so the same code both
// sizes a workspace and lays it out.
#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"

namespace sp {

template <int64_t kAlignment>
class AlignedArena {
 public:
  SP_INLINE explicit AlignedArena(void* memory = nullptr) : memory_(static_cast<char*>(memory)) {}

  template <class T>
  SP_INLINE T* take(int64_t count) {
    char* const array = memory_ == nullptr ? nullptr : memory_ + bytes_;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T is a pointer in an array of pointers
    bytes_ += round_up(count * int64_t{sizeof(T)}, kAlignment);
    return reinterpret_cast<T*>(array);
  }

  SP_INLINE int64_t bytes() const { return bytes_; }
  SP_INLINE void* rest() const { return memory_ + bytes_; }

 private:
  char* memory_;
  int64_t bytes_ = 0;
};

}  // namespace sp
