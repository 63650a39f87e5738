// Reduces a run of boxes one group of channels at a time: chooses a view of the map, reduces every
// box through it, and writes the bins out.
//
// A Reduction has a Vector type and SeparableReduction's reduce().
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "cpu/outlet.hpp"
#include "ops/roi_common/cpu_stage.hpp"
#include "ops/roi_common/cpu_strips.hpp"

namespace sp::SP_TARGET {

constexpr int32_t kWidestCell = 512;

template <class Geometry, class Reduction>
class BoxReducer {
 public:
  template <class Problem>
  BoxReducer(const Problem& problem, Arena& arena)
      : map_(problem.map),
        bins_(problem.bins),
        table_(problem, arena),
        stage_(map_, arena),
        outlet_(kLargestPiece, exceeds_cache(problem.type, map_.elements() + bins_.elements()),
                arena),
        strips_(bins_, table_.most_columns(), ChannelGroups(map_, kWidestCell).widest(), arena) {}

  Run begin_run(const Launch& launch, List<Visit> visits) {
    return {greater(visits[0].image, 0), table_.fill(launch, visits), bins_.height};
  }

  // `groups` are numbered as in ChannelGroups.
  template <class T>
  void reduce(const T* input, const Run& run, Range groups, T* output) {
    const ChannelGroups all(map_, kWidestCell);
    for (int64_t index = groups.begin; index < groups.end; ++index) {
      reduce_group(input, run, all[index], output);
    }
  }

  int32_t most_bins() const { return table_.most_bins(); }

 private:
  using Vector = typename Reduction::Vector;
  static constexpr int64_t kLargestPiece = 1 << 16;  // bytes

  template <class T>
  void reduce_group(const T* input, const Run& run, ChannelGroup group, T* output) {
    constexpr int64_t kGatherCost = 4;  // of a read, in staged pixels
    // Faulty boxes read nothing, and there may be no map.
    const T* const channel = run.pixels() > 0 ? input + map_.offset(run.image, group.first) : input;
    const int64_t row_step = map_.width * map_.lanes;
    if (!map_.is_planar() && group.stored == group.width) {
      const DirectView<Vector, T> view = {channel, 0, row_step, map_.lanes, group.width};
      for (const Stencil& stencil : run.stencils) reduce_box(view, stencil, group, output);
    } else if (stage_.can_hold(run) && run.pixels() <= run.reads * kGatherCost) {
      const StagedView<Vector> view = stage_.view(run);
      stage_.sweep(channel, group, run,
                   [&](const Stencil& stencil) { reduce_box(view, stencil, group, output); });
    } else {
      const GatheredView<Vector, T> view = {
          channel, row_step, map_.lanes, map_.is_planar() ? map_.pixels() : 1, group.channels, {}};
      for (const Stencil& stencil : run.stencils) reduce_box(view, stencil, group, output);
    }
  }

  template <class View, class T>
  void reduce_box(const View& view, const Stencil& stencil, ChannelGroup group, T* output) {
    const int64_t row_elements = bins_.width * bins_.lanes;
    const bool uses_outlet = suits_outlet<T>(group);
    if (uses_outlet) open_outlet(stencil, group, output);
    output += bins_.offset(stencil.box, group.first);
    strips_.for_each(stencil, view.width, [&](Span rows) {
      Reduction::reduce(view, stencil, rows, static_cast<int32_t>(bins_.width), strips_.lines,
                        strips_.bins);
      // Each strip of a planar box has a part in every channel, so the whole box is one piece.
      const bool is_piece = uses_outlet && !bins_.is_planar();
      T* const to =
          (uses_outlet ? outlet_.piece<T>() : output) + (is_piece ? 0 : rows.begin * row_elements);
      write_cells<Vector>(strips_.bins, bins_, group, rows.size() * bins_.width, to);
      if (is_piece) outlet_.append<T>(rows.size() * row_elements);
    });
    if (uses_outlet && bins_.is_planar()) outlet_.append<T>(bins_.pixels() * group.stored);
    if (uses_outlet) outlet_.close();
  }

  template <class T>
  void open_outlet(const Stencil& stencil, ChannelGroup group, T* output) {
    outlet_.open(output + bins_.offset(stencil.box, group.first));
    Outlet::expect(output + bins_.offset(stencil.next_box, group.first),
                   bins_.pixels() * group.stored);
  }

  // Whether the outlet would gain anything, and a group's bins are consecutive and fit in it.
  template <class T>
  bool suits_outlet(ChannelGroup group) const {
    const int64_t piece = bins_.is_planar() ? bins_.pixels() * group.stored
                                            : greater(strips_.kBudget, bins_.width * bins_.lanes);
    return outlet_.bypasses_cache() && (bins_.is_planar() || group.stored == bins_.lanes) &&
           piece * int64_t{sizeof(T)} <= kLargestPiece;
  }

  const Layout& map_;
  const Layout& bins_;
  StencilTable<Geometry> table_;
  Stage<Vector> stage_;
  Outlet outlet_;
  Strips<LaneOf<Vector>> strips_;
};

}  // namespace sp::SP_TARGET
