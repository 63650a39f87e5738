// ROI pool for many boxes on a small planar map, where work done once a pixel is cheap: bins are
// looked up in tables of ready-made maximums. Other calls, and sparse runs, go to BinPooler.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/deferred_writer.hpp"
#include "cpu/prefetcher.hpp"
#include "ops/roi_pool/cpu_bins.hpp"
#include "ops/roi_pool/cpu_max_tables.hpp"

namespace sp::SP_TARGET {

template <class T>
class LookupPooler {
 public:
  LookupPooler(const RoiPool& problem, Arena& arena)
      : map_(problem.map),
        bins_(problem.bins),
        general_(problem, arena),
        tables_(is_applicable() ? map_.pixels() : 0, map_.width, arena),
        lookups_(arena.take<Lookups>(is_applicable() ? general_.max_bins() : 0)),
        blocks_(arena.take<ChannelBlock>(is_applicable() ? bins_.pixels() : 0)),
        writer_(is_applicable() ? bins_.pixels() * kCacheLine : 0, arena),
        bypasses_cache_(exceeds_cache(problem.type, map_.elements() + bins_.elements())) {}

  BoxRun begin_run(const Launch& launch, List<SortedBox> sorted) {
    const BoxRun run = general_.begin_run(launch, sorted);
    looks_up_ = is_applicable() && run.pixels() > 0 &&
                run.rows.size() * map_.width <= run.stencils.count * bins_.pixels();
    if (looks_up_) plan_lookups(run);
    return run;
  }

  void reduce(const T* input, const BoxRun& run, Range groups, T* output) {
    if (!looks_up_) return general_.reduce(input, run, groups, output);
    const int64_t end = min(groups.end * kBlockLanes, map_.channels);
    for (int64_t first = groups.begin * kBlockLanes; first < end;
         first += ChannelBlock::kChannels) {
      reduce_channels(input + map_.offset(run.image, first), run,
                      min<int64_t>(end - first, ChannelBlock::kChannels),
                      output + bins_.offset(0, first));
    }
  }

 private:
  using ChannelBlock = DenseChannelBlock<T>;
  static constexpr int64_t kMaxBins = 1 << 12;

  bool is_applicable() const {
    return map_.is_planar() && min(map_.pixels(), bins_.pixels()) >= Planes<T>::kSide &&
           map_.pixels() <= MaxTables<T>::kMaxPixels && bins_.pixels() <= kMaxBins;
  }

  // For each box, the lookups of its rows of bins, then those of its columns.
  void plan_lookups(const BoxRun& run) {
    Lookups* next = lookups_;
    for (const Stencil& stencil : run.stencils) {
      for (int32_t bin = 0; bin < bins_.height; ++bin) {
        const List<Tap> taps = stencil.rows.for_bin(bin);
        const int32_t start = taps.count > 0 ? taps[0].index : 0;
        *next++ = tables_.row_lookups({start, start + taps.count});
      }
      for (int32_t bin = 0; bin < bins_.width; ++bin) {
        const List<Tap> taps = stencil.columns.for_bin(bin);
        const int32_t start = taps.count > 0 ? stencil.column_pixels[taps[0].index] : 0;
        *next++ = tables_.column_lookups({start, start + taps.count});
      }
    }
  }

  // `output` is the first channel's plane in box 0.
  void reduce_channels(const T* input, const BoxRun& run, int64_t channels, T* output) {
    const Planes<T> map_planes(map_.pixels(), channels), bin_planes(bins_.pixels(), channels);
    const int64_t box_step = bins_.image_elements();
    const Lookups* lookups = lookups_;
    tables_.reset(run.rows.begin);
    for (const Stencil& stencil : run.stencils) {
      tables_.fill_to(stencil.rows.footprint.end, map_planes, input);
      T* const to = output + stencil.box * box_step;
      if (bypasses_cache_) {
        const auto write_last_box = [this]() SP_INLINE_LAMBDA { writer_.advance(); };
        look_up(lookups, write_last_box);
        bin_planes.write(blocks_, writer_.buffer_for(to), write_last_box);
        writer_.submit(to, bins_.pixels() * channels);
      } else {
        const int64_t share = bins_.width * channels * int64_t{sizeof(T)};  // of a row of bins
        Prefetcher<Use::again> next_box(output + stencil.next_box * box_step, share, bins_.height,
                                        share, bins_.height);
        look_up(lookups, [&]() SP_INLINE_LAMBDA { next_box.advance(); });
        bin_planes.write(blocks_, to, [] {});
      }
      lookups += bins_.height + bins_.width;
    }
  }

  // Calls step() after each row of bins.
  template <class Step>
  __attribute__((noinline)) void look_up(const Lookups* rows, Step step) {
    const MaxTables<T> tables = tables_;
    const Lookups* const columns = rows + bins_.height;
    const Lookups* const end = columns + bins_.width;
    const auto for_each_bin = [&](auto maximum_of) SP_INLINE_LAMBDA {
      ChannelBlock* block = blocks_;
      for (const Lookups* row = rows; row != columns; ++row) {
        const Lookups down = *row;
        for (const Lookups* column = columns; column != end; ++column) {
          *block++ = maximum_of(down, *column).as_elements();
        }
        step();
      }
    };
    if (std::all_of(rows, end, [](const Lookups& axis) { return axis.is_pair; })) {
      for_each_bin([&](Lookups y, Lookups x)
                       SP_INLINE_LAMBDA { return tables.maximum_of_pairs(y, x); });
    } else {
      for_each_bin([&](Lookups y, Lookups x) SP_INLINE_LAMBDA { return tables.maximum_of(y, x); });
    }
  }

  const Layout& map_;
  const Layout& bins_;
  BinPooler general_;
  MaxTables<T> tables_;
  Lookups* lookups_;
  ChannelBlock* blocks_;  // of one box's bins
  DeferredWriter writer_;
  bool bypasses_cache_;
  bool looks_up_ = false;
};

}  // namespace sp::SP_TARGET
