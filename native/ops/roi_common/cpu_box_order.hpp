// The order in which the CPU kernels visit boxes: by image, then down the map. Boxes that follow
// each other then find their pixels in the cache. The order depends on the boxes alone.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/backend.hpp"
#include "cpu/tasks.hpp"
#include "ops/roi_common/problem.hpp"

namespace sp::SP_TARGET {

struct SortedBox {
  int32_t image;  // kNoImage for a faulty box
  float bottom;
  int32_t box;

  bool operator<(const SortedBox& other) const {
    if (image != other.image) return image < other.image;
    return bottom != other.bottom ? bottom < other.bottom : box < other.box;
  }
};

constexpr int32_t kNoImage = -1;

// Also reports the faults. This runs before the tasks do.
inline List<SortedBox> order_boxes(const Boxes& boxes, const Launch& launch, Arena& arena) {
  SortedBox* const order = arena.take<SortedBox>(boxes.count);
  uint32_t faults = 0;
  for (int32_t index = 0; index < boxes.count; ++index) {
    const Box box = boxes.read(launch.inputs[1], launch.inputs[2], index);
    faults |= box.faults;
    order[index] = box.faults != 0 ? SortedBox{kNoImage, 0, index}
                                   : SortedBox{box.image, max(box.rows.from, box.rows.to), index};
  }
  report_faults(launch.fault_word, faults);
  std::make_heap(order, order + boxes.count);  // std::sort would recurse
  std::sort_heap(order, order + boxes.count);
  return {order, boxes.count};
}

// The part of the order that belongs to an image.
inline List<SortedBox> boxes_in_image(int32_t image, List<SortedBox> order) {
  const auto boxes_before = [&](int64_t limit) {
    const auto is_before = [&](const SortedBox& entry) { return entry.image < limit; };
    return std::partition_point(order.begin(), order.end(), is_before) - order.begin();
  };
  return order.part({boxes_before(image), boxes_before(int64_t{image} + 1)});
}

}  // namespace sp::SP_TARGET
