// The order in which the CPU kernels visit boxes: by image, then down the map. Boxes that follow
// each other then find their pixels in the cache. The order depends on the boxes alone.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/backend.hpp"
#include "cpu/tasks.hpp"
#include "ops/roi_common/problem.hpp"

namespace sp::SP_TARGET {

struct Visit {
  int32_t image;  // kNoImage for a faulty box
  float bottom;
  int32_t box;

  bool operator<(const Visit& other) const {
    if (image != other.image) return image < other.image;
    return bottom != other.bottom ? bottom < other.bottom : box < other.box;
  }
};

constexpr int32_t kNoImage = -1;

// Also reports the faults. This runs before the tasks do.
inline List<Visit> order_boxes(const Boxes& boxes, const Launch& launch, Arena& arena) {
  Visit* const order = arena.take<Visit>(boxes.count);
  uint32_t faults = 0;
  for (int32_t index = 0; index < boxes.count; ++index) {
    const Box box = boxes.read(launch.inputs[1], launch.inputs[2], index);
    faults |= box.faults;
    order[index] = box.faults != 0 ? Visit{kNoImage, 0, index}
                                   : Visit{box.image, greater(box.rows.from, box.rows.to), index};
  }
  if (faults != 0) __atomic_fetch_or(launch.fault_word, faults, __ATOMIC_RELAXED);
  std::make_heap(order, order + boxes.count);  // std::sort would recurse
  std::sort_heap(order, order + boxes.count);
  return {order, boxes.count};
}

// The part of the order that belongs to an image.
inline List<Visit> visits_to(int32_t image, List<Visit> order) {
  const auto visits_before = [&](int64_t limit) {
    const auto is_before = [&](const Visit& visit) { return visit.image < limit; };
    return std::partition_point(order.begin(), order.end(), is_before) - order.begin();
  };
  return order.part({visits_before(image), visits_before(int64_t{image} + 1)});
}

}  // namespace sp::SP_TARGET
