// A box's stencil lists the rows and the columns that each of its bins reads, with their weights.
// It is worked out once and used for every channel.
//
// Stencils are made from an operator's Geometry, which has:
//   Geometry(problem)
//   max_taps(bins, pixels)                   a bound on the taps of one axis
//   axis(side, bins, pixels)                 an axis of a box
//   for_each_tap(axis, bin, visit)           calls visit(Tap) for each tap of a bin
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "cpu/specialize.hpp"
#include "cpu/tasks.hpp"
#include "ops/roi_common/cpu_box_order.hpp"
#include "ops/roi_common/problem.hpp"
#include "ops/roi_common/sampling.hpp"

namespace sp::SP_TARGET {

constexpr Span kEmptySpan = {INT32_MAX, 0};

inline Span enclosing_span(Span a, Span b) { return {min(a.begin, b.begin), max(a.end, b.end)}; }

struct AxisTaps {
  const Tap* taps;
  const int32_t* starts;  // of each bin's taps, and the end of the last
  Span footprint;         // holds every pixel that has a weight

  List<Tap> for_bin(int32_t bin) const {
    return {taps + starts[bin], starts[bin + 1] - starts[bin]};
  }
};

// Calls body(taps, count, is_first) for batches of the taps, in order. `count` and `is_first` are
// constants, so that a batch's weights and addresses can stay in registers. No taps are one batch.
template <class Body>
SP_INLINE void for_each_batch(List<Tap> taps, Body body) {
  constexpr int kBatch = 6;
  const int32_t first = taps.count <= kBatch ? taps.count : (taps.count - 1) % kBatch + 1;
  with_constant<kBatch, 0>(
      first, [&](auto count) SP_INLINE_LAMBDA { body(taps.items, count, std::true_type{}); });
  for (int32_t done = first; done < taps.count; done += kBatch) {
    body(taps.items + done, Constant<kBatch>{}, std::false_type{});
  }
}

struct Stencil {
  int32_t box;
  int32_t next_box;  // to be visited, or this one again
  AxisTaps rows;
  AxisTaps columns;  // these taps are indices into `column_pixels`
  List<int32_t> column_pixels;
};

// The geometry of average ROIAlign and its backward.
struct AveragedSamples {
  Sampling sampling;

  template <class Problem>
  explicit AveragedSamples(const Problem& problem) : sampling(problem.sampling) {}

  int32_t max_taps(int32_t bins, int32_t pixels) const {
    return SampledAxis::max_taps(sampling, bins, pixels);
  }

  SampledAxis axis(Side side, int32_t bins, int32_t pixels) const {
    return {sampling, side, bins, pixels};
  }

  template <class Visitor>
  SP_INLINE static void for_each_tap(const SampledAxis& axis, int32_t bin, Visitor visit) {
    axis.for_each_tap(axis.samples(bin), visit);
  }
};

// The stencils of a run of boxes, in a space that does not depend on the number of boxes.
template <class Geometry>
class StencilTable {
 public:
  template <class Problem>
  StencilTable(const Problem& problem, Arena& arena)
      : boxes_(problem.boxes),
        geometry_(problem),
        rows_(axis_size(problem.bins.height, problem.map.height)),
        columns_(axis_size(problem.bins.width, problem.map.width)),
        stencils_(arena.take<Stencil>(kMaxStencils)),
        taps_(arena.take<Tap>(kBudget + rows_.max_taps + columns_.max_taps)),
        numbers_(arena.take<int32_t>(max_bins() + 2 + max_columns())) {}

  int32_t max_columns() const { return columns_.max_taps; }  // listed by one stencil
  int32_t max_bins() const { return kBudget + rows_.bins + columns_.bins; }  // on all their axes

  // Replaces the table by the stencils of the first boxes: at least one, all to the same image.
  List<Stencil> fill(const Launch& launch, List<SortedBox> sorted) {
    tap_count_ = number_count_ = 0;
    int32_t count = 0;
    for (; count < min(sorted.count, kMaxStencils); ++count) {
      if (sorted[count].image != sorted[0].image) break;
      if (tap_count_ > kBudget || number_count_ > kBudget) break;
      const int32_t index = sorted[count].box;
      const Box box = boxes_.read(launch.inputs[1], launch.inputs[2], index);
      Stencil& stencil = stencils_[count];
      stencil.box = index;
      stencil.next_box = sorted[min(count + 1, sorted.count - 1)].box;
      stencil.rows = add_axis(box.rows, rows_, box.faults == 0);
      const int32_t first_column_tap = tap_count_;
      stencil.columns = add_axis(box.columns, columns_, box.faults == 0);
      stencil.column_pixels = list_pixels(taps_ + first_column_tap, taps_ + tap_count_);
    }
    return {stencils_, count};
  }

 private:
  static constexpr int32_t kMaxStencils = 1 << 12;
  static constexpr int32_t kBudget = 1 << 17;  // a stencil is begun only within this many entries

  struct AxisSize {
    int32_t bins;
    int32_t pixels;
    int32_t max_taps;
  };

  AxisSize axis_size(int64_t bin_count, int64_t pixel_count) const {
    const auto bins = static_cast<int32_t>(bin_count);
    const auto pixels = static_cast<int32_t>(pixel_count);
    return {bins, pixels, geometry_.max_taps(bins, pixels)};
  }

  AxisTaps add_axis(Side side, AxisSize size, bool is_valid) {
    Tap* const taps = taps_ + tap_count_;
    int32_t* const starts = numbers_ + number_count_;
    Span footprint = kEmptySpan;
    int32_t count = 0;
    const auto add_tap = [&](Tap tap) {
      if (count == size.max_taps) return;
      taps[count++] = tap;
      if (tap.weight != 0) footprint = enclosing_span(footprint, {tap.index, tap.index + 1});
    };
    const auto axis = geometry_.axis(is_valid ? side : Side{}, size.bins, size.pixels);
    for (int32_t bin = 0; bin < size.bins; ++bin) {
      starts[bin] = count;
      if (is_valid) Geometry::for_each_tap(axis, bin, add_tap);
    }
    starts[size.bins] = count;
    tap_count_ += count;
    number_count_ += size.bins + 1;
    return {taps, starts, footprint};
  }

  // Lists the taps' pixels, and points the taps at that list. Neighbouring bins share at most two
  // pixels, so looking that far back lists each once, unless the box is inverted.
  List<int32_t> list_pixels(Tap* tap, const Tap* end) {
    int32_t* const pixels = numbers_ + number_count_;
    int32_t count = 0;
    int32_t last = -1;
    int32_t before_last = -1;
    for (; tap != end; ++tap) {
      const int32_t pixel = tap->index;
      const bool is_new = (pixel != last) & (pixel != before_last);
      pixels[count] = pixel;
      count += is_new;
      tap->index = count - 1 - (pixel == before_last);
      before_last = is_new ? last : before_last;
      last = is_new ? pixel : last;
    }
    number_count_ += count;
    return {pixels, count};
  }

  Boxes boxes_;
  Geometry geometry_;
  AxisSize rows_;
  AxisSize columns_;
  Stencil* stencils_;
  Tap* taps_;
  int32_t* numbers_;
  int32_t tap_count_ = 0;
  int32_t number_count_ = 0;
};

}  // namespace sp::SP_TARGET
