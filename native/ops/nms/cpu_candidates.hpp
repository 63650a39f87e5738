// Finds an image's candidates. Most scores are below the threshold, so this is a search at the
// speed of memory.
#pragma once

#include <cstdint>

#include "cpu/ranges.hpp"
#include "cpu/vector.hpp"
#include "ops/nms/image.hpp"

namespace sp::SP_TARGET {

struct Candidates {
  nms::Key* keys;
  int32_t count;
  uint32_t faults;
};

constexpr int kScoresPerMask = 64;

// A bit for each of the first `count` scores that is not below `lowest`. That includes NaN.
template <class T>
SP_INLINE uint64_t not_below(const T* scores, int64_t count, Floats lowest) {
  uint64_t below = 0;
  if (count >= kScoresPerMask) {
#pragma GCC unroll 16
    for (int at = 0; at < kScoresPerMask; at += kLanes) {
      below |= uint64_t{lanes_below(load<Floats>(scores + at), lowest)} << at;
    }
    return ~below;
  }
  for (int at = 0; at < count; at += kLanes) {
    below |= uint64_t{lanes_below(load_within<Floats>(scores + at, count - at), lowest)} << at;
  }
  return ~below & ((uint64_t{1} << count) - 1);
}

// Lists those indices of `range`, without reading anything else, so that no load waits for another.
template <class T>
int32_t list_not_below(const T* scores, Range range, float lowest, nms::Key* indices) {
  const auto bound = broadcast<Floats>(lowest);
  int32_t count = 0;
  for (int64_t at = range.begin; at < range.end; at += kScoresPerMask) {
    for (uint64_t bits = not_below(scores + at, range.end - at, bound); bits != 0;
         bits &= bits - 1) {
      indices[count++] = static_cast<nms::Key>(at + __builtin_ctzll(bits));
    }
  }
  return count;
}

// `keys` has room for all of `range`.
inline Candidates find_candidates(const Nms& problem, nms::Inputs inputs, int64_t image_index,
                                  Range range, nms::Key* keys) {
  constexpr int64_t kStrip = 8192;  // scores, which are still in the cache when they are read again
  const nms::Image image(problem, inputs, image_index);
  Candidates found = {keys, 0, 0};
  for (int64_t first = range.begin; first < range.end; first += kStrip) {
    nms::Key* const indices = keys + found.count;
    const int32_t listed = with_type<float, Half, BFloat16>(problem.score_type, [&](auto element) {
      const auto* const scores = static_cast<const decltype(element)*>(inputs.scores);
      return list_not_below(scores + image_index * problem.scores_per_image(),
                            {first, min(first + kStrip, range.end)}, problem.lowest_score, indices);
    });
    for (int32_t entry = 0; entry < listed; ++entry) {
      const int32_t index = nms::index_of(indices[entry]);
      const float score = image.score(index);
      if (image.is_candidate(image.place_of(index), score, found.faults)) {
        keys[found.count++] = nms::key_of(score, index);
      }
    }
  }
  return found;
}

}  // namespace sp::SP_TARGET
