// Candidates are found in one pass over the scores, and put into buckets by score. Each bucket in
// turn loses those that are already suppressed, and only the rest are sorted. So most candidates
// are never sorted, and none is looked at again once the output is full.
#include <algorithm>
#include <cstring>

#include "core/kernels.hpp"
#include "cpu/tasks.hpp"
#include "ops/nms/cpu_buckets.hpp"
#include "ops/nms/cpu_candidates.hpp"
#include "ops/nms/cpu_kept_boxes.hpp"

namespace sp::SP_TARGET {
namespace {

using nms::Box;
using nms::Key;

// One image's part of the outputs.
class Detections {
 public:
  Detections(const Nms& problem, const Launch& launch, int64_t image)
      : problem_(problem), outputs_(launch.outputs), image_(image) {}

  bool is_full() const { return count_ == problem_.max_kept; }

  void add(Box box, float score, int32_t label) {
    const int64_t slot = next_slot();
    write<4>(problem_.box_type, outputs_[Nms::kKeptBoxes], slot,
             Floats{box.x1, box.y1, box.x2, box.y2});
    write<1>(problem_.score_type, outputs_[Nms::kKeptScores], slot, Floats{score});
    static_cast<int32_t*>(outputs_[Nms::kKeptClasses])[slot] = label;
    ++count_;
  }

  void finish() const {
    static_cast<int32_t*>(outputs_[Nms::kCounts])[image_] = count_;
    clear_rest(Nms::kKeptBoxes, problem_.box_type == SP_FLOAT32 ? 16 : 8);
    clear_rest(Nms::kKeptScores, problem_.score_type == SP_FLOAT32 ? 4 : 2);
    clear_rest(Nms::kKeptClasses, sizeof(int32_t));
  }

 private:
  int64_t next_slot() const { return image_ * problem_.max_kept + count_; }

  template <int kCount>
  SP_INLINE static void write(sp_type type, void* tensor, int64_t slot, Floats values) {
    with_type<float, Half, BFloat16>(type, [&](auto element) {
      store_first(static_cast<decltype(element)*>(tensor) + kCount * slot, kCount, values);
    });
  }

  void clear_rest(Nms::Output output, int64_t slot_bytes) const {
    memset(static_cast<char*>(outputs_[output]) + next_slot() * slot_bytes, 0,
           static_cast<size_t>((problem_.max_kept - count_) * slot_bytes));
  }

  const Nms& problem_;
  void* const* outputs_;
  int64_t image_;
  int32_t count_ = 0;
};

// The arrays for one image at a time.
class Selector {
 public:
  Selector(const Nms& problem, Arena& arena)
      : problem_(problem),
        keys_(arena.take<Key>(problem.scores_per_image())),
        buckets_(problem.scores_per_image(), arena),
        kept_(problem, arena) {}

  Candidates search(const Launch& launch, int64_t image, int32_t part, int32_t parts) const {
    const Range range = split_range(problem_.scores_per_image(), part, parts);
    const Candidates found =
        with_type<float, Half, BFloat16>(problem_.score_type, [&](auto element) {
          const auto* const scores =
              static_cast<const decltype(element)*>(launch.inputs[Nms::kScores]);
          return find_candidates(nms::Image(problem_, nms::Inputs(launch), image),
                                 scores + image * problem_.scores_per_image(), range,
                                 problem_.lowest_score, keys_ + range.begin);
        });
    if (found.faults != 0) report_faults(launch.fault_word, found.faults);
    return found;
  }

  void select(const Launch& launch, int64_t image_index, List<Candidates> parts) {
    const nms::Image image(problem_, nms::Inputs(launch), image_index);
    Detections detections(problem_, launch, image_index);
    buckets_.fill(parts);
    kept_.clear();
    for (int32_t bucket = 0; bucket < buckets_.count() && !detections.is_full(); ++bucket) {
      Key* const first = buckets_.begin(bucket);
      Key* const end = drop_suppressed(image, first, buckets_.end(bucket));
      report_faults(launch.fault_word, keep_in_order(image, first, end, detections));
    }
    detections.finish();
  }

 private:
  // Returns the new end.
  Key* drop_suppressed(const nms::Image& image, Key* first, const Key* end) const {
    Key* next = first;
    for (const Key* key = first; key != end; ++key) {
      const nms::Place place = image.place_of(nms::index_of(*key));
      *next = *key;
      next += !kept_.suppress(problem_.group_of(place.label), image.box(place).ordered());
    }
    return next;
  }

  // Returns fault bits.
  uint32_t keep_in_order(const nms::Image& image, Key* first, Key* end, Detections& detections) {
    uint32_t faults = 0;
    const auto is_later = [](Key a, Key b) { return a > b; };
    std::make_heap(first, end, is_later);
    for (; end != first && !detections.is_full(); std::pop_heap(first, end--, is_later)) {
      const int32_t index = nms::index_of(*first);
      const nms::Place place = image.place_of(index);
      const int32_t group = problem_.group_of(place.label);
      const Box box = image.box(place);
      if (kept_.suppress(group, box.ordered())) continue;
      kept_.add(group, box.ordered());
      detections.add(box, image.activated_score(index), place.label);
      faults |= image.faults_of_keeping(box);
    }
    return faults;
  }

  const Nms& problem_;
  Key* keys_;
  Buckets buckets_;
  KeptBoxes kept_;
};

struct NoArrays {
  NoArrays(const Nms&, Arena&) {}
};

// Searching a score is far less work than the element for which task_count is made.
int32_t tasks_for(int32_t threads, int64_t items, int64_t scores) {
  return task_count(threads, items, scores / 16);
}

}  // namespace

int64_t workspace_bytes(const Nms& problem, int32_t threads) {
  Arena arena;
  arena.take<Candidates>(threads);
  return arena.bytes() + min<int64_t>(threads, problem.images) * scratch_bytes<Selector>(problem);
}

DeviceError run(const Nms& problem, const Launch& launch) {
  Arena arena(launch.workspace);
  Candidates* const found = arena.take<Candidates>(launch.threads);
  const int64_t scores = problem.scores_per_image();
  const auto spare = static_cast<int32_t>(max<int64_t>(launch.threads / problem.images, 1));
  const int32_t parts = tasks_for(spare, scores, scores);
  if (parts == 1) {
    const int32_t tasks = tasks_for(launch.threads, problem.images, problem.images * scores);
    run_tasks<Selector>(problem, launch, arena.rest(), tasks, [&](Selector& selector, int task) {
      const Range images = split_range(problem.images, task, tasks);
      for (int64_t image = images.begin; image < images.end; ++image) {
        const Candidates whole = selector.search(launch, image, 0, 1);
        selector.select(launch, image, {&whole, 1});
      }
    });
    return nullptr;
  }
  // With threads to spare, several search each image, into the arrays of the one that selects.
  const auto images = static_cast<int32_t>(problem.images);
  const int64_t bytes = scratch_bytes<Selector>(problem);
  run_tasks<NoArrays>(problem, launch, arena.rest(), images * parts, [&](NoArrays&, int task) {
    Arena arrays(static_cast<char*>(arena.rest()) + task / parts * bytes);
    found[task] = Selector(problem, arrays).search(launch, task / parts, task % parts, parts);
  });
  run_tasks<Selector>(problem, launch, arena.rest(), images, [&](Selector& selector, int image) {
    selector.select(launch, image, {found + int64_t{image} * parts, parts});
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
