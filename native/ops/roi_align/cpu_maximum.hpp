// ROIAlign's two maximums. They are not separable, so every sample is visited.
#pragma once

#include <cstdint>

#include "cpu/vector.hpp"
#include "ops/roi_align/problem.hpp"
#include "ops/roi_common/cpu_channel_blocks.hpp"
#include "ops/roi_common/cpu_stencils.hpp"

namespace sp::SP_TARGET {

// Two taps for each sample. One sample without weights stands for all those outside the map.
struct SeparateSamples : AveragedSamples {
  using AveragedSamples::AveragedSamples;

  int32_t max_taps(int32_t bins, int32_t pixels) const {
    return 2 * (sampling.ratio > 0 ? sampling.ratio * bins : 2 * pixels + 8 + bins);
  }

  template <class Visitor>
  SP_INLINE static void for_each_tap(const SampledAxis& axis, int32_t bin, Visitor visit) {
    const BinSamples samples = axis.samples(bin);
    for (int32_t index = 0; index < samples.count; ++index) {
      const Sample sample = axis.sample(samples, index);
      visit(Tap{sample.low, static_cast<float>(1 - sample.weight)});
      visit(Tap{sample.low + 1, static_cast<float>(sample.weight)});
    }
    if (samples.has_outside) {
      visit(Tap{0, 0});
      visit(Tap{0, 0});
    }
  }
};

template <Reduction kReduction>
class SampleMaximum {
 public:
  using Vector = Floats;

  template <class View, class Step>
  static void reduce(const View& map, const Stencil& stencil, Span rows, int32_t bin_columns,
                     float* /*lines*/, float* bins, Step step) {
    for (int32_t row = rows.begin; row < rows.end; ++row) {
      for (int32_t column = 0; column < bin_columns; ++column) {
        for (int32_t lane = 0; lane < map.width; lane += kBlockLanes, bins += kBlockLanes) {
          reduce_bin(map, stencil.rows.for_bin(row), stencil.columns.for_bin(column),
                     stencil.column_pixels, lane, bins);
        }
        step();
      }
    }
  }

 private:
  static constexpr int kParts = kBlockLanes / kLanes;

  template <class View>
  SP_INLINE static void reduce_bin(const View& map, List<Tap> rows, List<Tap> columns,
                                   List<int32_t> column_pixels, int32_t lane, float* block) {
    Ints best[kParts];
    for (Ints& keys : best) keys = broadcast<Ints>(rows.count && columns.count ? INT32_MIN : 0);
    for (int32_t y = 0; y < rows.count; y += 2) {
      for (int32_t x = 0; x < columns.count; x += 2) {
        Floats sample[kParts] = {};
#pragma GCC unroll 4
        for (int corner = 0; corner < 4; ++corner) {
          const Tap row = rows[y + corner / 2];
          const Tap column = columns[x + corner % 2];
          const float weight = row.weight * column.weight;
          const auto* pixel =
              weight == 0
                  ? nullptr
                  : map.row(row.index) + int64_t{column_pixels[column.index]} * map.pixel_step;
          for (int part = 0; part < kParts; ++part) {
            const Floats term =
                weight == 0 ? Floats{} : weight * map.read(pixel, lane + part * kLanes);
            if constexpr (kReduction == Reduction::max_corner) {
              best[part] = maximum(best[part], to_keys<float>(Ints(term)));
            } else {
              sample[part] = corner == 0 ? term : sample[part] + term;
            }
          }
        }
        if constexpr (kReduction == Reduction::max_sample) {
          for (int part = 0; part < kParts; ++part) {
            best[part] = maximum(best[part], to_keys<float>(Ints(sample[part])));
          }
        }
      }
    }
    for (int part = 0; part < kParts; ++part) store(block + part * int64_t{kLanes}, best[part]);
  }
};

}  // namespace sp::SP_TARGET
