#pragma once

#include <cstdint>

#include "safe_plugins.h"

namespace sp {

// A row is the output's channels for one image, query and head. A sample is one of a row's points,
// on one level.
struct DeformableAttention {
  enum Input { kValue, kLevelShapes, kLevelStarts, kLocations, kWeights };

  static constexpr int32_t kMaxLevels = 32;
  static constexpr int32_t kMaxSamples = 96;  // of a row; their table must fit the stack's budget
  static constexpr int32_t kMaxPositions = 1 << 22;  // so float32 holds every pixel's centre

  sp_type type;  // of the value and the output
  sp_type shape_type;
  sp_type start_type;
  sp_type location_type;
  sp_type weight_type;
  int32_t images;
  int32_t positions;
  int32_t queries;
  int32_t heads;
  int32_t channels;
  int32_t levels;
  int32_t points;
  int32_t samples;          // levels * points
  int32_t position_stride;  // heads * channels. An image of the value has under 2^31 elements.
  int64_t rows;
};

}  // namespace sp
