// Where the elements of a feature map lie in memory.
#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"

namespace sp {

// Every format is [images][blocks][height][width][lanes], with channel = block * lanes + lane.
// Linear has one lane, and channels-last has one block. Lanes past the last channel are padding:
// they never affect a result, and are written as zero.
struct Layout {
  int64_t images;
  int64_t channels;
  int64_t height;
  int64_t width;
  int64_t blocks;
  int64_t lanes;

  SP_INLINE bool is_planar() const { return lanes == 1; }
  SP_INLINE int64_t pixels() const { return height * width; }
  SP_INLINE int64_t block_elements() const { return pixels() * lanes; }
  SP_INLINE int64_t image_elements() const { return blocks * block_elements(); }
  SP_INLINE int64_t elements() const { return images * image_elements(); }
  SP_INLINE int64_t padded_channels() const { return blocks * lanes; }

  // Of the channel's first pixel. Later pixels follow `lanes` apart.
  SP_INLINE int64_t offset(int64_t image, int64_t channel) const {
    return (image * blocks + channel / lanes) * block_elements() + channel % lanes;
  }
};

}  // namespace sp
