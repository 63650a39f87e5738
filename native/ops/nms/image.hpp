// One image's inputs, and the order of its candidates, for every device.
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "core/element_types.hpp"
#include "core/overflow.hpp"
#include "ops/nms/boxes.hpp"
#include "ops/nms/problem.hpp"

namespace sp::nms {

// A candidate, as its score and its index. They are taken in rising order of key: by falling score,
// then by rising index. No two keys are equal, so the order in which they were found is immaterial.
using Key = uint64_t;

SP_INLINE Key key_of(float score, int32_t index) {
  const auto bits = bit_cast<uint32_t>(score + 0.0F);  // -0 ties with +0
  const uint32_t rank = bits >> 31 != 0 ? bits : bits ^ 0x7FFF'FFFFU;
  return Key{rank} << 32 | static_cast<uint32_t>(index);
}

SP_INLINE int32_t index_of(Key key) { return static_cast<int32_t>(key & 0x7FFF'FFFFU); }

struct Place {
  int32_t anchor;
  int32_t label;  // the class
};

struct Inputs {
  explicit SP_INLINE Inputs(const Launch& launch)
      : boxes(launch.inputs[Nms::kBoxes]),
        scores(launch.inputs[Nms::kScores]),
        anchors(launch.inputs[Nms::kAnchors]) {}

  const void* boxes;
  const void* scores;
  const void* anchors;
};

// Only candidates are read through this, so it asks for the types at run time.
class Image {
 public:
  SP_INLINE Image(const Nms& problem, Inputs inputs, int64_t image)
      : problem_(problem), inputs_(inputs), image_(image) {}

  SP_INLINE Place place_of(int32_t index) const {
    const auto anchor = static_cast<int32_t>(static_cast<uint32_t>(index) /
                                             static_cast<uint32_t>(problem_.classes));
    return {anchor, index - anchor * problem_.classes};
  }

  // As corners, which need not be in order.
  SP_INLINE Box box(Place place) const {
    Box box = stored_box(place);
    if (problem_.has_anchors) {
      const Box anchor = stored_anchor(place);
      box = problem_.is_centered ? decode_centered(box, anchor) : decode_corners(box, anchor);
    }
    return problem_.is_centered ? corners_of_centered(box) : box;
  }

  // For a score that is not below the lowest. Bad data adds to `faults`.
  SP_INLINE bool is_candidate(Place place, float score, uint32_t& faults) const {
    if (place.label == problem_.background_class) return false;
    if (!(score >= problem_.lowest_score)) {
      if (score != score) faults |= SP_FAULT_SCORE_NAN;
      return false;
    }
    if (problem_.has_anchors && is_moderate(stored_box(place), stored_anchor(place))) return true;
    if (box(place).has_finite_area()) return true;
    faults |= SP_FAULT_BOX_NOT_FINITE;
    return false;
  }

  // A decoded corner can be too large for the type that held its parts.
  SP_INLINE uint32_t faults_of_keeping(Box box) const {
    if (problem_.box_type == SP_FLOAT32) return 0;
    const float size = max(max(fabsf(box.x1), fabsf(box.y1)), max(fabsf(box.x2), fabsf(box.y2)));
    const float limit = problem_.box_type == SP_FLOAT16 ? overflow_threshold<Half>()
                                                        : overflow_threshold<BFloat16>();
    return size < limit ? 0 : SP_FAULT_OVERFLOW;
  }

  SP_INLINE float score(int32_t index) const {
    const int64_t at = image_ * problem_.scores_per_image() + index;
    if (problem_.score_type == SP_FLOAT32) return read<float>(inputs_.scores, at);
    return problem_.score_type == SP_FLOAT16 ? read<Half>(inputs_.scores, at)
                                             : read<BFloat16>(inputs_.scores, at);
  }

  SP_INLINE float activated_score(int32_t index) const {
    return problem_.has_sigmoid ? sigmoid(score(index)) : score(index);
  }

 private:
  template <class T>
  static SP_INLINE float read(const void* tensor, int64_t at) {
    if constexpr (sizeof(T) == sizeof(float)) {
      return static_cast<const T*>(tensor)[at];
    } else {
      return to_float(static_cast<const T*>(tensor)[at]);
    }
  }

  template <class T>
  static SP_INLINE Box read_box(const void* tensor, int64_t row) {
    return {read<T>(tensor, 4 * row), read<T>(tensor, 4 * row + 1), read<T>(tensor, 4 * row + 2),
            read<T>(tensor, 4 * row + 3)};
  }

  SP_INLINE Box box_at(const void* tensor, int64_t row) const {
    if (problem_.box_type == SP_FLOAT32) return read_box<float>(tensor, row);
    return problem_.box_type == SP_FLOAT16 ? read_box<Half>(tensor, row)
                                           : read_box<BFloat16>(tensor, row);
  }

  SP_INLINE Box stored_box(Place place) const {
    const int64_t row = image_ * problem_.anchors + place.anchor;
    return box_at(inputs_.boxes,
                  problem_.has_box_per_class ? row * problem_.classes + place.label : row);
  }

  SP_INLINE Box stored_anchor(Place place) const {
    const int64_t first = problem_.has_anchors_per_image ? image_ * problem_.anchors : 0;
    return box_at(inputs_.anchors, first + place.anchor);
  }

  Nms problem_;
  Inputs inputs_;
  int64_t image_;
};

}  // namespace sp::nms
