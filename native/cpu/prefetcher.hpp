// Asks for data that will be needed next, a few lines at a time: asking for all at once would stall
// the core as long as the loads themselves.
#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"

namespace sp::SP_TARGET {

// The address may lie beyond the buffer, which a prefetch allows and pointer arithmetic does not.
SP_INLINE void prefetch_ahead(const void* data, uintptr_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(data) + bytes));
}

struct Prefetcher {
  const void* data;
  int64_t lines;
  int64_t step;  // in bytes
  int64_t done = 0;

  SP_INLINE void advance() {
    constexpr int64_t kLinesAtATime = 4;
    for (const int64_t end = min(done + kLinesAtATime, lines); done < end; ++done) {
      __builtin_prefetch(static_cast<const char*>(data) + done * step, 0, 2);
    }
  }
};

}  // namespace sp::SP_TARGET
