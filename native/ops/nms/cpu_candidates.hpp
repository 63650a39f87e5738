// Finds an image's candidates. Most scores are below the threshold, so this is a search at the
// speed of memory.
#pragma once

#include <cstdint>

#include "cpu/prefetcher.hpp"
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
constexpr int64_t kMasksPerStrip = 128;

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

// The processor's own prefetching stops at each page, and while candidates are read.
template <class T>
SP_INLINE void prefetch_scores(const T* scores) {
  constexpr uintptr_t kDistance = 4096;
  for (uintptr_t line = 0; line < kScoresPerMask * sizeof(T); line += kCacheLine) {
    prefetch_ahead(scores, kDistance + line);
  }
}

// Lists those indices of `range`, which is at most a strip. The masks with any bit set are
// collected first, without a branch, because each misprediction would stop the stream of loads.
template <class T>
int32_t list_not_below(const T* scores, Range range, float lowest, nms::Key* indices) {
  uint64_t masks[kMasksPerStrip];
  int32_t starts[kMasksPerStrip];
  const auto bound = broadcast<Floats>(lowest);
  int32_t mask_count = 0;
  for (int64_t at = range.begin; at < range.end; at += kScoresPerMask) {
    prefetch_scores(scores + at);
    const uint64_t mask = not_below(scores + at, range.end - at, bound);
    masks[mask_count] = mask;
    starts[mask_count] = static_cast<int32_t>(at);
    mask_count += mask != 0;
  }
  int32_t count = 0;
  for (int32_t entry = 0; entry < mask_count; ++entry) {
    for (uint64_t bits = masks[entry]; bits != 0; bits &= bits - 1) {
      indices[count++] = static_cast<nms::Key>(starts[entry]) + __builtin_ctzll(bits);
    }
  }
  return count;
}

// `keys` has room for all of `range`. A strip is still in the cache when its candidates are read.
template <class T>
Candidates find_candidates(const nms::Image& image, const T* scores, Range range, float lowest,
                           nms::Key* keys) {
  Candidates found = {keys, 0, 0};
  for (Range strip = {0, range.begin}; strip.end < range.end;) {
    // Each strip ends with a cache line, so that the next one's loads cross none.
    const auto excess = static_cast<int64_t>(reinterpret_cast<uintptr_t>(scores + strip.end) %
                                             kCacheLine / sizeof(T));
    strip = {strip.end, min(strip.end + kMasksPerStrip * kScoresPerMask - excess, range.end)};
    nms::Key* const indices = keys + found.count;
    const int32_t listed = list_not_below(scores, strip, lowest, indices);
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
