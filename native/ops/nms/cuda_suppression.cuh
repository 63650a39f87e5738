// Greedy suppression within a sorted batch, with a candidate for each thread.
#pragma once

#include <cstdint>

#include "cuda/launch.cuh"
#include "ops/nms/boxes.hpp"
#include "ops/nms/cuda_tactics.cuh"
#include "ops/nms/problem.hpp"

namespace sp::cuda {

using nms::Box;

// For ordered boxes with finite areas.
SP_DEVICE bool overlaps(const Nms& problem, Box a, Box b) {
  const float shared = fmaxf(fminf(a.x2, b.x2) - fmaxf(a.x1, b.x1), 0) *
                       fmaxf(fminf(a.y2, b.y2) - fmaxf(a.y1, b.y1), 0);
  return shared > 0 && shared / (a.area() + b.area() - shared) > problem.highest_overlap;
}

// In shared memory. The batch's kept boxes are chained by a hash of their group, latest first, so a
// candidate meets few of any other group.
class Suppression {
 public:
  static constexpr int32_t kNoSlot = INT32_MAX;

  // For every thread of the block; those from `size` on have no candidate. Returns the thread's
  // slot in the output, and adds to `kept`. Both may pass the output's end.
  //
  // The warps decide in turn. After each, the later ones meet the boxes that it has kept.
  SP_DEVICE int32_t keep(const Nms& problem, Box box, int32_t group, int32_t size, int32_t& kept) {
    const auto position = static_cast<int32_t>(threadIdx.x);
    const int32_t lane = position % kWarpSize;
    const uint32_t lower_lanes = (1U << lane) - 1;
    boxes_[position] = box;
    groups_[position] = group;
    heads_[position] = kEnd;
    __syncthreads();
    bool is_left = position < size;
    const uint32_t rivals = __match_any_sync(kWholeWarp, group) & lower_lanes;
    const uint32_t covering =
        overlapping_lanes(problem, box, position - lane, is_left ? rivals : 0);

    int32_t slot = kNoSlot;
    for (int32_t first = 0; first < size && kept < problem.max_kept; first += kWarpSize) {
      if (position - lane == first) {
        const uint32_t winners = kept_lanes(is_left, covering);
        if ((winners >> lane & 1) != 0) {
          slot = kept + __popc(winners & lower_lanes);
          next_[position] = atomicExch(&heads_[chain_of(group)], position);
        }
        if (lane == 0) newly_kept_ = __popc(winners);
        is_left = false;
      }
      __syncthreads();
      kept += newly_kept_;
      is_left = is_left && !suppresses(problem, box, group, first);
      __syncthreads();
    }
    return slot;
  }

  // Whether a kept box does, of those at position `first` or later. `first` starts a warp.
  SP_DEVICE bool suppresses(const Nms& problem, Box box, int32_t group, int32_t first) const {
    for (int32_t at = heads_[chain_of(group)]; at >= first; at = next_[at]) {
      if (groups_[at] == group && overlaps(problem, boxes_[at], box)) return true;
    }
    return false;
  }

 private:
  static constexpr int32_t kEnd = -1;

  static SP_DEVICE uint32_t chain_of(int32_t group) {
    return static_cast<uint32_t>(group) & (blockDim.x - 1);
  }

  SP_DEVICE uint32_t overlapping_lanes(const Nms& problem, Box box, int32_t first,
                                       uint32_t lanes) const {
    uint32_t found = 0;
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = __ffs(static_cast<int>(lanes)) - 1;
      if (overlaps(problem, boxes_[first + lane], box)) found |= 1U << lane;
    }
    return found;
  }

  // A lane is kept unless a kept one covers it. Only lower lanes can, so each round settles at
  // least one more, and the greedy choice is the only one that a round leaves unchanged.
  static SP_DEVICE uint32_t kept_lanes(bool is_left, uint32_t covering) {
    uint32_t kept = 0;
    for (uint32_t before = kWholeWarp; kept != before;) {
      before = kept;
      kept = __ballot_sync(kWholeWarp, is_left && (covering & before) == 0);
    }
    return kept;
  }

  Box boxes_[kMaxSelectThreads];
  int32_t groups_[kMaxSelectThreads];
  int32_t next_[kMaxSelectThreads];
  int32_t heads_[kMaxSelectThreads];
  int32_t newly_kept_;
};

}  // namespace sp::cuda
