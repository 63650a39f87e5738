// Reduces a run of boxes one group of channels at a time: chooses a view of the map, reduces every
// box through it, and writes the bins out.
//
// A Reduction has a Vector type and SeparableReduction's reduce().
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "cpu/cache.hpp"
#include "cpu/deferred_writer.hpp"
#include "ops/roi_common/cpu_packed_tile.hpp"
#include "ops/roi_common/cpu_strips.hpp"

namespace sp::SP_TARGET {

constexpr int32_t kMaxBlockLanes = 512;

template <class Geometry, class Reduction>
class BoxReducer {
 public:
  template <class Problem>
  BoxReducer(const Problem& problem, Arena& arena)
      : map_(problem.map),
        bins_(problem.bins),
        table_(problem, arena),
        tile_(map_, arena),
        bypasses_cache_(exceeds_cache(problem.type, map_.elements() + bins_.elements())),
        writer_(kLargestRun, arena),
        strips_(bins_, table_.max_columns(), ChannelGroups(map_, kMaxBlockLanes).widest(), arena) {}

  BoxRun begin_run(const Launch& launch, List<SortedBox> sorted) {
    return {max(sorted[0].image, 0), table_.fill(launch, sorted), bins_.height};
  }

  // `groups` are numbered as in ChannelGroups.
  template <class T>
  void reduce(const T* input, const BoxRun& run, Range groups, T* output) {
    const ChannelGroups all(map_, kMaxBlockLanes);
    for (int64_t index = groups.begin; index < groups.end; ++index) {
      reduce_group(input, run, all[index], output);
    }
  }

  int32_t max_bins() const { return table_.max_bins(); }

 private:
  using Vector = typename Reduction::Vector;
  static constexpr int64_t kLargestRun = 1 << 16;  // bytes

  template <class T>
  void reduce_group(const T* input, const BoxRun& run, ChannelGroup group, T* output) {
    constexpr int64_t kGatherCost = 4;  // of a read, in packed pixels
    // Faulty boxes read nothing, and there may be no map.
    const T* const channel = run.pixels() > 0 ? input + map_.offset(run.image, group.first) : input;
    const int64_t row_step = map_.width * map_.lanes;
    if (!map_.is_planar() && group.stored == group.width) {
      const DirectView<Vector, T> view = {channel, row_step, map_.lanes, group.width};
      for (const Stencil& stencil : run.stencils) reduce_box(view, stencil, group, output);
    } else if (tile_.can_hold(run) && run.pixels() <= run.reads * kGatherCost) {
      tile_.for_each_box(channel, group, run, [&](const auto& view, const Stencil& stencil) {
        reduce_box(view, stencil, group, output);
      });
    } else {
      const GatheredView<Vector, T> view = {
          channel, row_step, map_.lanes, map_.is_planar() ? map_.pixels() : 1, group.channels, {}};
      for (const Stencil& stencil : run.stencils) reduce_box(view, stencil, group, output);
    }
  }

  template <class View, class T>
  void reduce_box(const View& view, const Stencil& stencil, ChannelGroup group, T* output) {
    const int64_t row_elements = bins_.width * bins_.lanes;
    const bool uses_writer = can_stream<T>(group);
    const auto move_memory = [this]() SP_INLINE_LAMBDA {
      writer_.advance();
      tile_.prefetch_rows();
    };
    output += bins_.offset(stencil.box, group.first);
    strips_.for_each(stencil, view.width, [&](Span rows) {
      Reduction::reduce(view, stencil, rows, static_cast<int32_t>(bins_.width), strips_.lines,
                        strips_.bins, move_memory);
      // Each strip of a planar box has a part in every channel, so the whole box is one run.
      T* const strip = output + rows.begin * row_elements;
      T* const to = !uses_writer        ? strip
                    : bins_.is_planar() ? writer_.buffer_for(output) + (strip - output)
                                        : writer_.buffer_for(strip);
      write_blocks<Vector>(strips_.bins, bins_, group, rows.size() * bins_.width, to);
      if (uses_writer && !bins_.is_planar()) writer_.submit(strip, rows.size() * row_elements);
    });
    if (uses_writer && bins_.is_planar()) writer_.submit(output, bins_.pixels() * group.stored);
  }

  // Whether the writer would gain anything, and a group's bins are consecutive and fit in it.
  template <class T>
  bool can_stream(ChannelGroup group) const {
    const int64_t run = bins_.is_planar() ? bins_.pixels() * group.stored
                                          : max(strips_.kBudget, bins_.width * bins_.lanes);
    return bypasses_cache_ && (bins_.is_planar() || group.stored == bins_.lanes) &&
           run * int64_t{sizeof(T)} <= kLargestRun;
  }

  const Layout& map_;
  const Layout& bins_;
  StencilTable<Geometry> table_;
  PackedTile<Vector> tile_;
  bool bypasses_cache_;
  DeferredWriter writer_;
  Strips<LaneOf<Vector>> strips_;
};

}  // namespace sp::SP_TARGET
