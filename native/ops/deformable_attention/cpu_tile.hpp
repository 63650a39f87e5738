// The taps of as many whole rows as fit in a small table on the stack.
#pragma once

#include <cstdint>

#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"
#include "ops/deformable_attention/sampling.hpp"

namespace sp::SP_TARGET {

class Tile {
  static constexpr int32_t kSamples = DeformableAttention::kMaxSamples;
  static_assert(kSamples % kLanes == 0);

 public:
  Tile(const DeformableAttention& problem, Arena&) : problem_(problem) {}

  int32_t max_rows() const { return kSamples / problem_.samples; }

  SP_INLINE bool is_inside(int32_t sample) const { return offsets_[0][sample] != kOutside; }
  SP_INLINE float weight(int tap, int32_t sample) const { return weights_[tap][sample]; }

  // The taps are a rectangle's corners, so the last need not take room on the stack.
  SP_INLINE int32_t offset(int tap, int32_t sample) const {
    if (tap < kTaps - 1) return offsets_[tap][sample];
    return offsets_[2][sample] + (offsets_[1][sample] - offsets_[0][sample]);
  }

  // This comes first. Both functions return fault bits.
  uint32_t read_levels(const Launch& launch) {
    uint32_t faults = 0;
    for (int32_t index = 0; index < problem_.levels; ++index) {
      const Level<int32_t> level =
          read_level(problem_, launch.inputs[DeformableAttention::kLevelShapes],
                     launch.inputs[DeformableAttention::kLevelStarts], index);
      if (level.height == 0) faults = SP_FAULT_LEVEL;
      for (int32_t first = index * problem_.points; first < kSamples; first += problem_.samples) {
        for (int32_t at = first; at < min(first + problem_.points, kSamples); ++at) {
          levels_.height[at] = level.height;
          levels_.width[at] = level.width;
          levels_.start[at] = level.start;
        }
      }
    }
    return faults;
  }

  uint32_t find_taps(const Launch& launch, Range rows) {
    const int64_t first = rows.begin * problem_.samples;
    const int64_t total = problem_.rows * problem_.samples;
    const void* const locations = launch.inputs[DeformableAttention::kLocations];
    Ints were_finite = Ints{} == 0;
    // Spare lanes hold the next row's samples, which are faulty only if they would be anyway.
    for (int32_t at = 0; at < rows.size() * problem_.samples; at += kLanes) {
      const int64_t sample = first + at;
      const auto low = Ints(read(locations, problem_.location_type, 2 * sample, 2 * total));
      const auto high =
          Ints(read(locations, problem_.location_type, 2 * sample + kLanes, 2 * total));
      const Taps<VectorMath> taps(
          Floats(even_lanes(low, high)), Floats(even_lanes(next_lanes(low), next_lanes(high))),
          read(launch.inputs[DeformableAttention::kWeights], problem_.weight_type, sample, total),
          {load<Ints>(levels_.height + at), load<Ints>(levels_.width + at),
           load<Ints>(levels_.start + at)},
          problem_.position_stride);
      were_finite &= taps.is_finite;
      for (int tap = 0; tap < kTaps; ++tap) {
        if (tap < kTaps - 1) store(offsets_[tap] + at, taps.offsets[tap]);
        store(weights_[tap] + at, taps.weights[tap]);
      }
    }
    return sum_of_lanes(VectorMath::to_real(~were_finite)) == 0 ? 0 : SP_FAULT_VALUE_NOT_FINITE;
  }

 private:
  struct VectorMath {
    using Real = Floats;
    using Int = Ints;

    SP_INLINE static Real multiply_add(Real a, Real b, Real c) {
      return SP_TARGET::multiply_add(a, b, c);
    }
    SP_INLINE static Int truncate(Real values) { return __builtin_convertvector(values, Int); }
    SP_INLINE static Real to_real(Int values) { return __builtin_convertvector(values, Real); }
  };

  // Zeros from `size` on.
  SP_INLINE static Floats read(const void* tensor, sp_type type, int64_t index, int64_t size) {
    if (index >= size) return Floats{};
    return with_type<float, Half, BFloat16>(type, [&](auto element) {
      return load_within<Floats>(static_cast<const decltype(element)*>(tensor) + index,
                                 size - index);
    });
  }

  alignas(kCacheLine) int32_t offsets_[kTaps - 1][kSamples] = {};
  float weights_[kTaps][kSamples];
  Level<int32_t[kSamples]> levels_;  // of each sample
  const DeformableAttention& problem_;
};

}  // namespace sp::SP_TARGET
