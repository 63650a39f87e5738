// Stands in for native/cuda/limits.cuh, so that small cases take several launches.
#pragma once

#include <cstdint>

namespace sp::cuda {

constexpr int64_t kMaxBlocks = 64;
constexpr int64_t kWorkspaceBudget = 1 << 20;

}  // namespace sp::cuda
