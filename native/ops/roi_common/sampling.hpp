// Where ROIAlign and its backward sample a box, one axis at a time.
//
// Positions are doubles, so that their error does not grow with the map. The samples inside the map
// are found arithmetically, so that a huge box costs no more than the map allows.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "ops/roi_common/boxes.hpp"

namespace sp {

// The numbers are those of roi_end_mode.
enum class Alignment : int32_t { unaligned = 0, inclusive_end = 1, half_pixel = 2 };

struct Sampling {
  float scale;
  int32_t ratio;  // samples per bin and axis; 0 adapts to the box
  Alignment alignment;
};

// A sample between two pixels. `weight` is that of pixel `low + 1`, which need not exist when the
// weight is zero.
struct Sample {
  int32_t low;
  double weight;
};

// The samples of one bin that lie inside the map, in rising order of position.
struct BinSamples {
  double first;      // numbered along the whole box, which can have more than 2^63
  double direction;  // -1 in an inverted box
  int32_t count;
  bool has_outside;  // whether the bin has other samples, which count as zero
};

// A pixel and its share in the average of a bin.
struct alignas(8) Tap {
  int32_t index;
  float weight;
};

// The most taps of one axis of a bin that are added in float32. The rounding of more could exceed
// the average's tolerance.
constexpr int32_t kMaxFloat32Taps = 80;

// Rounded weights can add up to just over 1, but no mean of float32 numbers is beyond their range.
SP_INLINE float narrowed_mean(double mean) {
  return static_cast<float>(fabs(mean) <= DBL_MAX ? clamp<double>(mean, -FLT_MAX, FLT_MAX) : mean);
}

class SampledAxis {
 public:
  SP_INLINE SampledAxis(const Sampling& sampling, Side side, int32_t bins, int32_t pixels)
      : pixels_(pixels) {
    const double scale = sampling.scale;
    start_ = side.from * scale - (sampling.alignment == Alignment::half_pixel ? 0.5 : 0.0);
    const double end = side.to + (sampling.alignment == Alignment::inclusive_end ? 1.0 : 0.0);
    length_ = (end - side.from) * scale;
    if (sampling.alignment == Alignment::unaligned) length_ = max(length_, 1.0);
    per_bin_ = sampling.ratio > 0 ? sampling.ratio : adaptive_count(length_ / bins);
    per_box_ = per_bin_ * bins;
    // Adaptive samples lie over half a pixel apart.
    max_inside_ = sampling.ratio > 0 ? sampling.ratio : 2 * pixels + 8;
  }

  SP_INLINE BinSamples samples(int32_t bin) const {
    if (per_bin_ < 1) return {0, 1, 0, true};
    double lowest = bin * per_bin_;
    double count = per_bin_;
    if (!is_inside(lowest) || !is_inside(lowest + count - 1)) clip(lowest, count);
    count = min<double>(count, max_inside_);
    const bool is_inverted = length_ < 0;
    return {is_inverted ? lowest + count - 1 : lowest, is_inverted ? -1.0 : 1.0,
            static_cast<int32_t>(count), count < per_bin_};
  }

  SP_INLINE Sample sample(const BinSamples& samples, int32_t index) const {
    const double at =
        clamp(position(samples.first + samples.direction * index), 0.0, pixels_ - 1.0);
    const auto low = static_cast<int32_t>(at);
    return {low, at - low};
  }

  // Calls visit(Tap) for each pixel that has a share in the bin's average, in rising order. Samples
  // that touch the same pixel are merged, and a weight is never zero.
  template <class Visitor>
  SP_INLINE void for_each_tap(const BinSamples& samples, Visitor&& visit) const {
    if (samples.count == 0) return;
    const double share = 1 / per_bin_;
    int32_t pixel = -2;
    double weight = 0;
    double next_weight = 0;
    for (int32_t index = 0; index < samples.count; ++index) {
      const Sample current = sample(samples, index);
      for (int step = 0; step < 2 && pixel < current.low; ++step) {
        emit(pixel++, weight * share, visit);
        weight = next_weight;
        next_weight = 0;
      }
      pixel = current.low;
      weight += 1 - current.weight;
      next_weight += current.weight;
    }
    emit(pixel, weight * share, visit);
    emit(pixel + 1, next_weight * share, visit);
  }

  // No box has more taps along an axis, over all its bins, since neighbouring bins share at most
  // two pixels. Beyond 2^53 samples rounding can break that, so tables must still check; the
  // weights are then below 2^-40.
  SP_INLINE static int32_t max_taps(const Sampling& sampling, int32_t bins, int32_t pixels) {
    const int32_t dense = pixels + 2 * bins;
    return sampling.ratio > 0 ? min(dense, 2 * sampling.ratio * bins) : dense;
  }

  // Holds every pixel that has a tap.
  SP_INLINE Span reach() const {
    const auto pixel = [&](double at) {
      return static_cast<int32_t>(clamp<double>(at, 0, pixels_));
    };
    const double end = start_ + length_;
    return {pixel(min(start_, end) - 1), pixel(max(start_, end) + 3)};
  }

  // No pixel is a tap of more bins, since its samples lie within two pixels of each other.
  SP_INLINE int32_t max_bins_on_a_pixel(int32_t bins) const {
    return fabs(length_) <= 2 ? bins
                              : min(static_cast<int32_t>(2 * bins / fabs(length_)) + 2, bins);
  }

 private:
  // The frameworks work in float32, where a bin of 1 + 2^-30 pixels takes one sample, not two.
  SP_INLINE static double adaptive_count(double bin_length) {
    return ceil(fabs(bin_length) < 0x1p24 ? static_cast<float>(bin_length) : bin_length);
  }

  template <class Visitor>
  SP_INLINE static void emit(int32_t pixel, double weight, Visitor& visit) {
    if (static_cast<float>(weight) != 0) visit(Tap{pixel, static_cast<float>(weight)});
  }

  // Dividing last makes a sample that should fall on a pixel or an edge do so exactly.
  SP_INLINE double position(double sample) const {
    return start_ + (sample + 0.5) * length_ / per_box_;
  }

  SP_INLINE bool is_inside(double sample) const {
    const double at = position(sample);
    return at >= -1 && at <= pixels_;
  }

  // Narrows a run of samples to those inside the map: by estimate, then exactly.
  SP_INLINE void clip(double& lowest, double& count) const {
    if (length_ == 0) {
      count = 0;
      return;
    }
    const double density = per_box_ / length_;
    const double at_near_edge = (-1 - start_) * density - 0.5;
    const double at_far_edge = (pixels_ - start_) * density - 0.5;
    const double highest = min(lowest + count - 1, ceil(max(at_near_edge, at_far_edge)));
    lowest = max(lowest, floor(min(at_near_edge, at_far_edge)));
    auto left = static_cast<int32_t>(clamp<double>(highest - lowest + 1, 0, max_inside_));
    for (; left > 0 && !is_inside(lowest); --left) ++lowest;
    while (left > 0 && !is_inside(lowest + left - 1)) --left;
    count = left;
  }

  double start_;
  double length_;
  double per_bin_;
  double per_box_;
  int32_t pixels_;
  int32_t max_inside_;
};

}  // namespace sp
