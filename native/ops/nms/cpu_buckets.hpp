// One pass of a radix sort: keys in buckets, each of which comes wholly before the next.
#pragma once

#include <cstdint>

#include "cpu/ranges.hpp"
#include "cpu/tasks.hpp"
#include "ops/nms/cpu_candidates.hpp"

namespace sp::SP_TARGET {

class Buckets {
 public:
  Buckets(int32_t capacity, Arena& arena)
      : keys_(arena.take<nms::Key>(capacity)), ends_(arena.take<int32_t>(most_buckets(capacity))) {}

  void fill(List<Candidates> parts) {
    int32_t total = 0;
    nms::Key lowest = UINT64_MAX, highest = 0;
    for_each_key(parts, [&](nms::Key key) {
      ++total;
      lowest = min(lowest, key);
      highest = max(highest, key);
    });
    count_ = 0;
    if (total == 0) return;
    // The buckets span only the keys that occur, so that close scores are spread out too.
    int shift = 0;
    while ((highest - lowest) >> shift >= static_cast<nms::Key>(most_buckets(total))) ++shift;
    const auto bucket_of = [=](nms::Key key) { return (key - lowest) >> shift; };
    count_ = static_cast<int32_t>(bucket_of(highest)) + 1;

    for (int32_t bucket = 0; bucket < count_; ++bucket) ends_[bucket] = 0;
    for_each_key(parts, [&](nms::Key key) { ++ends_[bucket_of(key)]; });
    for (int32_t bucket = 0, start = 0; bucket < count_; ++bucket) {
      start += std::exchange(ends_[bucket], start);
    }
    for_each_key(parts, [&](nms::Key key) { keys_[ends_[bucket_of(key)]++] = key; });
  }

  int32_t count() const { return count_; }
  nms::Key* begin(int32_t bucket) const { return keys_ + (bucket == 0 ? 0 : ends_[bucket - 1]); }
  nms::Key* end(int32_t bucket) const { return keys_ + ends_[bucket]; }

 private:
  static int32_t most_buckets(int32_t keys) { return clamp(keys / 16, 2, 2048); }

  template <class Body>
  SP_INLINE static void for_each_key(List<Candidates> parts, Body body) {
    for (const Candidates& part : parts) {
      for (const nms::Key key : List<nms::Key>{part.keys, part.count}) body(key);
    }
  }

  nms::Key* keys_;
  int32_t* ends_;
  int32_t count_ = 0;
};

}  // namespace sp::SP_TARGET
