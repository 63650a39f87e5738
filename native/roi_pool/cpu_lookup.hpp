// ROI pool for many boxes on a small planar map, where work done once a pixel is cheap.
//
// The stage has four layers: the maximum over 1x1, 1x3, 3x1 and 3x3 pixels from each position. Two
// stretches of 1 or of 3 cover any length up to 6, since overlap does a maximum no harm. So a bin
// of up to 6x6 pixels is four lookups, with no loop and no branch.
#pragma once

#include <cstdint>

#include "roi_pool/cpu_bins.hpp"

namespace sp::SP_TARGET {

class LookupPooler : BinPooler {
 public:
  LookupPooler(const RoiPool& problem, Arena& arena)
      : BinPooler(problem, arena, kLayers), covers_(arena.take<Cover>(table_.most_bins())) {}

  Run begin_run(const Launch& launch, List<Visit> visits) {
    const Run run = BinPooler::begin_run(launch, visits);
    looks_up_ = bins_.is_planar() && stage_.can_hold(run, kLayers) &&
                run.pixels() <= run.stencils.count * bins_.pixels() &&
                bins_.pixels() * kLanes * int64_t{sizeof(float)} <= kLargestPiece;
    for (int32_t index = 0; looks_up_ && index < run.stencils.count; ++index) {
      cover_box(run, run.stencils[index], covers_of(index));
    }
    return run;
  }

  template <class T>
  void reduce(const T* input, const Run& run, ChannelGroup group, T* output) {
    if (!looks_up_) return BinPooler::reduce(input, run, group, output);
    const StagedView<Ints> view = stage_.view(run, kLayers);
    stage_.sweep(
        input + map_.offset(run.image, group.first), group, run, kLayers,
        [&](int32_t* row, int32_t y) { extend_layers(run, row, y); },
        [&](const Stencil& stencil) {
          const Cover* const covers = covers_of(&stencil - run.stencils.items);
          if (covers->first == kUncovered) return reduce_box(view, stencil, group, output);
          open_outlet(stencil, group, output);
          for (int32_t lane = 0; lane < group.stored; lane += kLanes) {
            look_up_box(view.data + lane, covers, outlet_.piece<T>());
            outlet_.append<T>(bins_.pixels() * lesser(group.stored - lane, kLanes));
          }
          outlet_.close();
        });
  }

 private:
  static constexpr int32_t kLayers = 4;
  static constexpr int32_t kStretch = 3;
  static constexpr int32_t kUncovered = -1;

  // The two stretches that cover a bin along one axis, as offsets into the stage.
  struct Cover {
    int32_t first;
    int32_t second;
  };

  // The covers of a box's rows of bins, then those of its columns.
  Cover* covers_of(int64_t index) const { return covers_ + index * (bins_.height + bins_.width); }

  void cover_box(const Run& run, const Stencil& stencil, Cover* covers) const {
    const int32_t layer = run.columns.end * kCellLanes;
    bool is_covered = true;
    const auto cover = [&](int32_t start, int32_t length, int32_t step, int32_t long_layer) {
      is_covered &= length > 0 && length <= 2 * kStretch;
      const int32_t stretch = length < kStretch ? 1 : kStretch;
      const int32_t first = start * step + (length < kStretch ? 0 : long_layer);
      return Cover{first, first + (length - stretch) * step};
    };
    for (int32_t bin = 0; bin < bins_.height; ++bin) {
      const List<Tap> taps = stencil.rows.of(bin);
      const int32_t start = taps.count > 0 ? taps[0].index - run.rows.begin : 0;
      covers[bin] = cover(start, taps.count, kLayers * layer, 2 * layer);
    }
    for (int32_t bin = 0; bin < bins_.width; ++bin) {
      const List<Tap> taps = stencil.columns.of(bin);
      const int32_t start = taps.count > 0 ? stencil.column_pixels[taps[0].index] : 0;
      covers[bins_.height + bin] = cover(start, taps.count, kCellLanes, layer);
    }
    if (!is_covered) covers->first = kUncovered;
  }

  // Row `y` completes its own 1x3 layer, and the 3x1 and 3x3 layers of the row two above.
  static void extend_layers(const Run& run, int32_t* row, int32_t y) {
    const int64_t layer = run.columns.end * kCellLanes;
    const int64_t row_step = kLayers * layer;
    const int64_t length = run.columns.size() * kCellLanes;
    const int64_t starts = length - (kStretch - 1) * kCellLanes;
    stretch(row, kCellLanes, starts, row + layer);
    if (y - run.rows.begin < kStretch - 1) return;
    int32_t* const top = row - (kStretch - 1) * row_step;
    stretch(top, row_step, length, top + 2 * layer);
    stretch(top + layer, row_step, starts, top + 3 * layer);
  }

  SP_INLINE static void stretch(const int32_t* from, int64_t step, int64_t lanes, int32_t* to) {
    for_each_vector(lanes, [&](int64_t lane) SP_INLINE_LAMBDA {
      store(to + lane, maximum_along<Ints>(from + lane, Constant<kStretch>{}, step));
    });
  }

  SP_INLINE static Ints look_up(const int32_t* upper, const int32_t* lower, Cover columns) {
    return maximum(maximum(load<Ints>(upper + columns.first), load<Ints>(upper + columns.second)),
                   maximum(load<Ints>(lower + columns.first), load<Ints>(lower + columns.second)));
  }

  // For one vector of channels. Bins go from registers straight through the transposition. A row's
  // last, short vector overruns into the next row, so those vectors are written first.
  template <class T>
  __attribute__((noinline)) void look_up_box(const int32_t* stage, const Cover* covers,
                                             T* to) const {
    const int64_t height = bins_.height, width = bins_.width, plane = bins_.pixels();
    for (int64_t column = (width - 1) / kLanes * kLanes; column >= 0; column -= kLanes) {
      const Cover* const columns = covers + height + column;
      with_constant<kLanes>(
          lesser<int64_t>(width - column, kLanes), [&](auto count) SP_INLINE_LAMBDA {
            for (int64_t row = 0, at = column; row < height; ++row, at += width) {
              const int32_t* const upper = stage + covers[row].first;
              const int32_t* const lower = stage + covers[row].second;
              Ints square[kLanes];
#pragma GCC unroll 8
              for (int bin = 0; bin < kLanes; ++bin) {
                square[bin] = bin < count ? look_up(upper, lower, columns[bin]) : Ints{};
              }
              transpose(square);
              if (at + kLanes <= plane) {
#pragma GCC unroll 8
                for (int lane = 0; lane < kLanes; ++lane)
                  store(to + lane * plane + at, square[lane]);
              } else {
#pragma GCC unroll 8
                for (int lane = 0; lane < kLanes; ++lane)
                  store_first<count>(to + lane * plane + at, square[lane]);
              }
            }
          });
    }
  }

  Cover* covers_;
  bool looks_up_ = false;
};

}  // namespace sp::SP_TARGET
