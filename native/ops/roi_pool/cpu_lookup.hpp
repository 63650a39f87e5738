// ROI pool for many boxes on a small planar map, where work done once a pixel is cheap: bins are
// looked up in layers of ready-made maximums. Other calls, and sparse runs, go to BinPooler.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/roi_pool/cpu_bins.hpp"
#include "ops/roi_pool/cpu_layers.hpp"

namespace sp::SP_TARGET {

template <class T>
class LookupPooler {
 public:
  LookupPooler(const RoiPool& problem, Arena& arena)
      : map_(problem.map),
        bins_(problem.bins),
        general_(problem, arena),
        layers_(suits() ? map_.pixels() : 0, map_.width, arena),
        covers_(arena.take<Cover>(suits() ? general_.most_bins() : 0)),
        cells_(arena.take<Cell>(suits() ? bins_.pixels() : 0)),
        outlet_(suits() ? bins_.pixels() * kCacheLine : 0,
                exceeds_cache(problem.type, map_.elements() + bins_.elements()), arena) {}

  Run begin_run(const Launch& launch, List<Visit> visits) {
    const Run run = general_.begin_run(launch, visits);
    looks_up_ = suits() && run.pixels() > 0 &&
                run.rows.size() * map_.width <= run.stencils.count * bins_.pixels();
    if (looks_up_) cover_boxes(run);
    return run;
  }

  void reduce(const T* input, const Run& run, Range groups, T* output) {
    if (!looks_up_) return general_.reduce(input, run, groups, output);
    const int64_t end = lesser(groups.end * kCellLanes, map_.channels);
    for (int64_t first = groups.begin * kCellLanes; first < end; first += Cell::kChannels) {
      reduce_channels(input + map_.offset(run.image, first), run,
                      lesser<int64_t>(end - first, Cell::kChannels),
                      output + bins_.offset(0, first));
    }
  }

 private:
  using Cell = DenseCell<T>;
  static constexpr int64_t kMostBins = 1 << 12;

  bool suits() const {
    return map_.is_planar() && lesser(map_.pixels(), bins_.pixels()) >= Planes<T>::kSide &&
           map_.pixels() <= Layers<T>::kMostPixels && bins_.pixels() <= kMostBins;
  }

  // For each box, the covers of its rows of bins, then those of its columns.
  void cover_boxes(const Run& run) {
    Cover* cover = covers_;
    for (const Stencil& stencil : run.stencils) {
      for (int32_t bin = 0; bin < bins_.height; ++bin) {
        const List<Tap> taps = stencil.rows.of(bin);
        const int32_t start = taps.count > 0 ? taps[0].index : 0;
        *cover++ = layers_.cover_rows({start, start + taps.count});
      }
      for (int32_t bin = 0; bin < bins_.width; ++bin) {
        const List<Tap> taps = stencil.columns.of(bin);
        const int32_t start = taps.count > 0 ? stencil.column_pixels[taps[0].index] : 0;
        *cover++ = layers_.cover_columns({start, start + taps.count});
      }
    }
  }

  // `output` is the first channel's plane in box 0.
  void reduce_channels(const T* input, const Run& run, int64_t channels, T* output) {
    const Planes<T> map_planes(map_.pixels(), channels), bin_planes(bins_.pixels(), channels);
    const int64_t box_step = bins_.image_elements();
    const Cover* covers = covers_;
    layers_.reset(run.rows.begin);
    for (const Stencil& stencil : run.stencils) {
      layers_.fill_to(stencil.rows.footprint.end, map_planes, input);
      T* const to = output + stencil.box * box_step;
      const T* const next = output + stencil.next_box * box_step;
      Outlet::expect(next, bins_.pixels() * channels);
      look_up(covers, next, outlet_.bypasses_cache() ? 0 : channels);
      if (outlet_.bypasses_cache()) {
        outlet_.open(to);
        bin_planes.write(cells_, outlet_.piece<T>());
        outlet_.append<T>(bins_.pixels() * channels);
        outlet_.close();
      } else {
        bin_planes.write(cells_, to);
      }
      covers += bins_.height + bins_.width;
    }
  }

  // A box's output is about a cache line a bin, so each bin also asks for a line of the next box's,
  // `step` elements on. Output that bypasses the cache must not be asked for, and has no step.
  __attribute__((noinline)) void look_up(const Cover* rows, const T* next, int64_t step) {
    const Layers<T> layers = layers_;
    const Cover* const columns = rows + bins_.height;
    const Cover* const end = columns + bins_.width;
    const auto for_each_bin = [&](auto maximum_of) SP_INLINE_LAMBDA {
      Cell* cell = cells_;
      for (const Cover* row = rows; row != columns; ++row) {
        const Cover down = *row;
        for (const Cover* column = columns; column != end; ++column, next += step) {
          __builtin_prefetch(next, 1);
          *cell++ = maximum_of(down, *column).as_elements();
        }
      }
    };
    if (std::all_of(rows, end, [](const Cover& cover) { return cover.is_pair; })) {
      for_each_bin([&](Cover y, Cover x)
                       SP_INLINE_LAMBDA { return layers.maximum_of_pairs(y, x); });
    } else {
      for_each_bin([&](Cover y, Cover x) SP_INLINE_LAMBDA { return layers.maximum_of(y, x); });
    }
  }

  const Layout& map_;
  const Layout& bins_;
  BinPooler general_;
  Layers<T> layers_;
  Cover* covers_;
  Cell* cells_;  // of one box's bins
  Outlet outlet_;
  bool looks_up_ = false;
};

}  // namespace sp::SP_TARGET
