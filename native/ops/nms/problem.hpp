#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"
#include "safe_plugins.h"

namespace sp {

// A score is named by its index in its image: anchor * classes + class.
struct Nms {
  enum Input { kBoxes, kScores, kAnchors };
  enum Output { kCounts, kKeptBoxes, kKeptScores, kKeptClasses };

  sp_type box_type;  // also of the anchors
  sp_type score_type;
  int64_t images;
  int32_t anchors;
  int32_t classes;
  int32_t max_kept;
  int32_t background_class;  // may be out of range
  // Both bounds are inclusive, whatever the fields say.
  float lowest_score;     // of a candidate, before any sigmoid; NaN if there can be none
  float highest_overlap;  // of two kept boxes; not negative
  bool has_box_per_class;
  bool has_anchors;
  bool has_anchors_per_image;
  bool is_centered;  // boxes and anchors are a centre and a size
  bool has_sigmoid;
  bool is_class_agnostic;

  SP_INLINE int32_t scores_per_image() const { return anchors * classes; }

  // Only boxes of one group suppress each other.
  SP_INLINE int32_t group_of(int32_t label) const { return is_class_agnostic ? 0 : label; }
};

}  // namespace sp
