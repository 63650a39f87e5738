// When output should go straight to memory.
#pragma once

#include <cstdint>

#include "core/element_types.hpp"

namespace sp::SP_TARGET {

// Whether a kernel that reads and writes this much in all would find none of it in the cache again.
inline bool exceeds_cache(sp_type type, int64_t elements) {
  constexpr uint64_t kCacheBytes = 16 << 20;
  return with_type<float, Half, BFloat16, int8_t>(
      type, [&](auto element) { return elements * sizeof element > kCacheBytes; });
}

}  // namespace sp::SP_TARGET
