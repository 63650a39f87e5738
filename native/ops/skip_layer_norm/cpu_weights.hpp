// A norm's weights in float32, with the largest size of each.
#pragma once

#include <cstdint>

#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"

namespace sp::SP_TARGET {

class WeightRow {
 public:
  WeightRow(int64_t length, Arena& arena) : length_(length), values_(arena.take<float>(length)) {}

  // Absent weights are zeros.
  __attribute__((noinline)) void read(sp_type type, const void* weights) {
    if (weights == nullptr) {
      memset(values_, 0, round_up<int64_t>(length_, kLanes) * sizeof(float));
      return;
    }
    Ints sizes = {};  // their bits are in the same order, with NaN above infinity
    with_type<float, Half, BFloat16>(type, [&](auto weight) {
      const auto* const from = static_cast<const decltype(weight)*>(weights);
      for (int64_t at = 0; at < length_; at += kLanes) {
        const Floats values = load_within<Floats>(from + at, length_ - at);
        store(values_ + at, values);
        sizes = maximum(sizes, Ints(values) & INT32_MAX);
      }
    });
    int32_t largest = 0;
    for (int lane = 0; lane < kLanes; ++lane) largest = max(largest, sizes[lane]);
    largest_ = bit_cast<float>(largest);
  }

  const float* data() const { return values_; }  // padded with zeros to whole vectors
  float largest() const { return largest_; }

 private:
  int64_t length_;
  float* values_;
  float largest_ = 0;
};

}  // namespace sp::SP_TARGET
