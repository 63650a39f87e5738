// Splits ROIAlign and ROI pool into tasks. A Reducer has BoxReducer's begin_run and reduce.
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "cpu/tasks.hpp"
#include "ops/roi_common/cpu_reducer.hpp"

namespace sp::SP_TARGET {

// Each task has a share of the channel groups and a share of the ordered boxes.
struct ForwardPlan {
  ChannelGroups groups;
  int32_t channel_parts;
  int32_t box_parts;

  ForwardPlan(const Regions& regions, int32_t threads) : groups(regions.map, kMaxBlockLanes) {
    const int32_t boxes = regions.boxes.count;
    const int32_t limit = task_count(threads, boxes * groups.count(), regions.bins.elements());
    // Tasks that share planar channels would both pack them.
    channel_parts = regions.map.is_planar()
                        ? static_cast<int32_t>(min<int64_t>(limit, groups.count()))
                        : max(limit / boxes, 1);
    box_parts = limit / channel_parts;
  }

  int32_t tasks() const { return channel_parts * box_parts; }
};

template <class Reducer, class Problem>
int64_t forward_workspace_bytes(const Problem& problem, int32_t threads) {
  Arena arena;
  arena.take<SortedBox>(problem.boxes.count);
  return arena.bytes() + ForwardPlan(problem, threads).tasks() * scratch_bytes<Reducer>(problem);
}

// Returns whether any arithmetic overflowed.
template <class Reducer, class T, class Problem>
bool run_forward(const Problem& problem, const Launch& launch) {
  Arena arena(launch.workspace);
  const List<SortedBox> order = order_boxes(problem.boxes, launch, arena);
  const ForwardPlan plan(problem, launch.threads);
  bool overflowed = false;
  run_tasks<Reducer>(
      problem, launch, arena.rest(), plan.tasks(), [&](Reducer& reducer, int32_t task) {
        const Range groups =
            split_range(plan.groups.count(), task % plan.channel_parts, plan.channel_parts);
        for (List<SortedBox> sorted =
                 order.part(split_range(order.count, task / plan.channel_parts, plan.box_parts));
             sorted.count > 0;) {
          const BoxRun run = reducer.begin_run(launch, sorted);
          reducer.reduce(static_cast<const T*>(launch.inputs[0]), run, groups,
                         static_cast<T*>(launch.outputs[0]));
          sorted = sorted.after(run.stencils.count);
        }
        if (has_overflowed()) __atomic_store_n(&overflowed, true, __ATOMIC_RELAXED);
      });
  return overflowed;
}

}  // namespace sp::SP_TARGET
