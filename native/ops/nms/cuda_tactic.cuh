#pragma once

#include <cstdint>

namespace sp::cuda {

// Any choice gives the same bits.
struct NmsTactic {
  static constexpr int32_t kSearchThreads = 256;
  static constexpr int32_t kScoresPerThread = 8;  // at most 32
  // The most that select, and so the most candidates in a batch. A power of two, from a warp.
  static constexpr int32_t kSelectThreads = 1024;
};

}  // namespace sp::cuda
