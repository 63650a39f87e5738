// The boxes kept so far. Each group has a chain of vectors of them, so a candidate is compared with
// no other group's.
#pragma once

#include <cstdint>

#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"
#include "ops/nms/boxes.hpp"
#include "ops/nms/problem.hpp"

namespace sp::SP_TARGET {

// Its boxes are ordered, and have finite areas.
class KeptBoxes {
 public:
  KeptBoxes(const Nms& problem, Arena& arena)
      : group_count_(problem.is_class_agnostic ? 1
                                               : min(problem.classes, problem.scores_per_image())),
        highest_overlap_(problem.highest_overlap),
        heads_(arena.take<Link*>(group_count_)) {
    const int64_t most = min(problem.max_kept, problem.scores_per_image());
    links_ = arena.take<Link>(most / kLanes + min<int64_t>(most, group_count_));
  }

  void clear() {
    for (int32_t group = 0; group < group_count_; ++group) heads_[group] = nullptr;
    link_count_ = 0;
  }

  void add(int32_t group, nms::Box box) {
    Link*& head = heads_[group];
    if (head == nullptr || head->count == kLanes) {
      links_[link_count_] = Link{};  // an empty box overlaps nothing
      links_[link_count_].next = head;
      head = links_ + link_count_++;
    }
    const int32_t lane = head->count++;
    head->x1[lane] = box.x1;
    head->y1[lane] = box.y1;
    head->x2[lane] = box.x2;
    head->y2[lane] = box.y2;
    head->area[lane] = box.area();
  }

  SP_INLINE bool suppress(int32_t group, nms::Box box) const {
    const auto x1 = broadcast<Floats>(box.x1), y1 = broadcast<Floats>(box.y1);
    const auto x2 = broadcast<Floats>(box.x2), y2 = broadcast<Floats>(box.y2);
    const auto bound = broadcast<Floats>(highest_overlap_);
    const float area = box.area();
    for (const Link* link = heads_[group]; link != nullptr; link = link->next) {
      const Floats shared =
          shared_length(x1, x2, link->x1, link->x2) * shared_length(y1, y2, link->y1, link->y2);
      // Two boxes without area give NaN, which is not above the bound.
      const bool overlaps = lanes_below(bound, shared / (link->area + area - shared)) != 0;
      if (link->next == nullptr) return overlaps;  // without a branch, which would be mispredicted
      if (overlaps) return true;
    }
    return false;
  }

 private:
  struct Link {
    Floats x1, y1, x2, y2, area;
    Link* next;
    int32_t count;
  };
  static_assert(alignof(Link) <= SP_WORKSPACE_ALIGNMENT);

  SP_INLINE static Floats shared_length(Floats low, Floats high, Floats other_low,
                                        Floats other_high) {
    return maximum(minimum(high, other_high) - maximum(low, other_low), Floats{});
  }

  int32_t group_count_;
  float highest_overlap_;
  Link** heads_;
  Link* links_;
  int64_t link_count_ = 0;
};

}  // namespace sp::SP_TARGET
