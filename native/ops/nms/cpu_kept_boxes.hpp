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
        lowest_overlap_(problem.lowest_overlap),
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
    const float area = box.area();
    for (const Link* link = heads_[group]; link != nullptr; link = link->next) {
      const Floats shared =
          shared_length(x1, x2, link->x1, link->x2) * shared_length(y1, y2, link->y1, link->y2);
      if (lanes_below(Floats{}, shared) == 0) continue;
      const Floats overlap = shared / (link->area + area - shared);
      // A lane with no intersection may be 0 / 0, which must count as below.
      const Floats defined = shared > 0 ? overlap : Floats{};
      if (lanes_below(defined, broadcast<Floats>(lowest_overlap_)) != kAllLanes) return true;
    }
    return false;
  }

 private:
  static constexpr uint32_t kAllLanes = (1U << kLanes) - 1;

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
  float lowest_overlap_;
  Link** heads_;
  Link* links_;
  int64_t link_count_ = 0;
};

}  // namespace sp::SP_TARGET
