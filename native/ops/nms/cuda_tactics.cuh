#pragma once

#include <cstdint>

#include "cuda/tactics.cuh"

namespace sp::cuda {

struct NmsTactic {
  int32_t search_threads;
  // The most that select, and so the most candidates in a batch. A power of two, from a warp.
  int32_t select_threads;
};

constexpr int32_t kMaxSearchThreads = 256;
constexpr int32_t kMaxSelectThreads = 1024;
constexpr NmsTactic kNmsTactics[] = {{256, 1024}, {256, 512}, {128, 1024}, {128, 256}};
static_assert(largest_of(kNmsTactics, &NmsTactic::search_threads) <= kMaxSearchThreads);
static_assert(largest_of(kNmsTactics, &NmsTactic::select_threads) <= kMaxSelectThreads);

}  // namespace sp::cuda
