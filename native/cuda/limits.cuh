// The sizes beyond which a call takes several launches. The tests' host executor has smaller ones.
#pragma once

#include <cstdint>

namespace sp::cuda {

constexpr int64_t kMaxBlocks = INT32_MAX;
constexpr int64_t kWorkspaceBudget = 1 << 28;  // bytes

}  // namespace sp::cuda
