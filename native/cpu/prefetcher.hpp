// Asks for data that will be needed next, a few lines at a time: asking for all at once would stall
// the core as long as the loads themselves.
#pragma once

#include <cstdint>

#include "cpu/vector.hpp"

namespace sp::SP_TARGET {

// The address may lie beyond the buffer, which a prefetch allows and pointer arithmetic does not.
SP_INLINE void prefetch_ahead(const void* data, uintptr_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(data) + bytes));
}

// Whether data should stay in the caches after its first use, as __builtin_prefetch's locality.
enum class Use { once = 0, again = 3 };

// Goes through `runs` runs of bytes, `step` apart, in at most `calls` calls of advance().
template <Use kUse>
class Prefetcher {
 public:
  Prefetcher() = default;  // asks for nothing

  Prefetcher(const void* data, int64_t run_bytes, int64_t runs, int64_t step, int64_t calls)
      : next_(reinterpret_cast<uintptr_t>(data)),
        run_bytes_(run_bytes),
        runs_(runs),
        step_(step),
        runs_at_a_time_(ceil_div(runs, calls)) {}

  SP_INLINE void advance() {
    for (int64_t left = min(runs_at_a_time_, runs_); left > 0; --left, --runs_, next_ += step_) {
      for (uintptr_t line = next_ & -kCacheLine; line < next_ + run_bytes_; line += kCacheLine) {
        __builtin_prefetch(reinterpret_cast<const void*>(line), 0, static_cast<int>(kUse));
      }
    }
  }

 private:
  uintptr_t next_ = 0;
  int64_t run_bytes_ = 0;
  int64_t runs_ = 0;
  int64_t step_ = 0;
  int64_t runs_at_a_time_ = 0;
};

}  // namespace sp::SP_TARGET
