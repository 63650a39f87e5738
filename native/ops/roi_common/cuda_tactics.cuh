// The tactics of ROIAlign and ROI pool. None chooses between the direct and the separable kernel,
// whose sums differ in their order.
#pragma once

#include <cstdint>

#include "cuda/tactics.cuh"

namespace sp::cuda {

struct RegionTactic {
  // Of the direct kernel. All boxes visit one slice of the channels before the next, so that it
  // stays in the L2 cache.
  int32_t bin_threads;
  int32_t slice_packs;  // at most a sixteenth of the threads
  // Of the separable kernel.
  int32_t separable_threads;
  int32_t block_groups;  // of channels
  int32_t capacity;      // columns in shared memory, over all lines, unless one line needs more
};

constexpr int kMaxRegionThreads = 256;
constexpr RegionTactic kRegionTactics[] = {
    {256, 16, 128, 4, 448},
    {128, 8, 64, 2, 224},
    {256, 8, 256, 8, 896},
    {64, 4, 128, 2, 448},
};
static_assert(largest_of(kRegionTactics, &RegionTactic::bin_threads) <= kMaxRegionThreads);
static_assert(largest_of(kRegionTactics, &RegionTactic::separable_threads) <= kMaxRegionThreads);

}  // namespace sp::cuda
