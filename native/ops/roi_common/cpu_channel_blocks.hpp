// The region kernels are vectorised across channels. They work on channel blocks: one pixel's
// values for a group of channels, side by side as 32-bit lanes. This file moves them in and out of
// any format.
#pragma once

#include <cstdint>

#include "core/layout.hpp"
#include "cpu/prefetcher.hpp"
#include "cpu/specialize.hpp"
#include "cpu/vector.hpp"

namespace sp::SP_TARGET {

constexpr int32_t kBlockLanes = 16;  // a cache line; wider blocks are multiples of this

// Calls body(lane) for each vector of `lanes`, which is a multiple of kBlockLanes.
template <class Body>
SP_INLINE void for_each_vector(int64_t lanes, Body body) {
  for (int64_t start = 0; start < lanes; start += kBlockLanes) {
    for (int part = 0; part < kBlockLanes; part += kLanes) body(start + part);
  }
}

struct ChannelGroup {
  int64_t first;     // channel
  int32_t stored;    // channels that the tensor stores, padding included
  int32_t channels;  // those that are not padding
  int32_t width;     // lanes of a block
};

// Cuts the channels that the format stores together into groups: whole multiples of kBlockLanes, at
// most `widest`, and one for what is left.
class ChannelGroups {
 public:
  ChannelGroups(const Layout& layout, int32_t widest)
      : channels_(layout.channels),
        format_lanes_(layout.is_planar() ? layout.channels : layout.lanes),
        whole_lanes_(format_lanes_ / kBlockLanes * kBlockLanes),
        widest_(layout.is_planar() ? kBlockLanes
                                   : clamp<int64_t>(whole_lanes_, kBlockLanes, widest)),
        per_format_block_(ceil_div(whole_lanes_, widest_) + (whole_lanes_ < format_lanes_)),
        count_(per_format_block_ * (layout.is_planar() ? 1 : layout.blocks)) {}

  int64_t count() const { return count_; }
  int64_t widest() const { return widest_; }

  ChannelGroup operator[](int64_t index) const {
    const int64_t lane = min(index % per_format_block_ * widest_, whole_lanes_);
    const int64_t first = index / per_format_block_ * format_lanes_ + lane;
    const auto stored = static_cast<int32_t>(lane < whole_lanes_ ? min(widest_, whole_lanes_ - lane)
                                                                 : format_lanes_ - lane);
    return {first, stored, static_cast<int32_t>(clamp<int64_t>(channels_ - first, 0, stored)),
            round_up(stored, kBlockLanes)};
  }

 private:
  int64_t channels_;
  int64_t format_lanes_;
  int64_t whole_lanes_;
  int64_t widest_;
  int64_t per_format_block_;
  int64_t count_;
};

// Calls move(pixel, pixels, lane, lanes) for squares that cover a planar group. The counts are
// constants unless the run or the group is short; the last square may overlap the one before.
template <class Move>
SP_INLINE void for_each_square(int64_t count, int32_t channels, Move move) {
  if (count >= kLanes && channels == kBlockLanes) {
    for (int64_t pixel = 0; pixel < count; pixel += kLanes) {
      for (int32_t lane = 0; lane < kBlockLanes; lane += kLanes) {
        move(min(pixel, count - kLanes), Constant<kLanes>{}, lane, Constant<kLanes>{});
      }
    }
    return;
  }
  for (int64_t pixel = 0; pixel < count; pixel += kLanes) {
    for (int32_t lane = 0; lane < kBlockLanes; lane += kLanes) {
      const int64_t start = clamp<int64_t>(count - kLanes, 0, pixel);
      move(start, count - start, lane, channels - lane);
    }
  }
}

// `from` is the group's first channel at the first of `count` consecutive pixels. Planes
// are prefetched `ahead` pixels further on.
template <class Vector, class T>
void read_blocks(const T* from, const Layout& layout, ChannelGroup group, int64_t count,
                 LaneOf<Vector>* blocks, int64_t ahead = 0) {
  if (!layout.is_planar()) {
    const int64_t step = layout.lanes;
    for (int64_t pixel = 0; pixel < count; ++pixel, blocks += group.width) {
      for (int32_t lane = 0; lane < group.width; lane += kLanes) {
        const int32_t remaining = group.channels - lane;
        store(blocks + lane, remaining > 0
                                 ? load_within<Vector>(from + pixel * step + lane, remaining)
                                 : Vector{});
      }
    }
    return;
  }
  const int64_t plane = layout.pixels();
  for_each_square(count, group.channels,
                  [&](int64_t pixel, auto pixels, int32_t lane, auto lanes) SP_INLINE_LAMBDA {
                    Vector square[kLanes] = {};
                    for (int row = 0; row < kLanes && row < lanes; ++row) {
                      const T* const start = from + (lane + row) * plane + pixel;
                      if (ahead > 0) __builtin_prefetch(start + ahead);
                      square[row] = load_within<Vector>(start, pixels);
                    }
                    transpose(square);
                    for (int row = 0; row < kLanes && row < pixels; ++row) {
                      store(blocks + (pixel + row) * kBlockLanes + lane, square[row]);
                    }
                  });
}

// Planes are prefetched `ahead` bytes further on.
template <class Vector, class T>
void write_blocks(const LaneOf<Vector>* blocks, const Layout& layout, ChannelGroup group,
                  int64_t count, T* to, uintptr_t ahead = 0) {
  if (!layout.is_planar()) {
    const int64_t step = layout.lanes;
    for (int64_t pixel = 0; pixel < count; ++pixel, blocks += group.width, to += step) {
      int32_t lane = 0;
      for (; lane + kLanes <= group.channels; lane += kLanes) {
        store(to + lane, load<Vector>(blocks + lane));
      }
      for (; lane < group.stored; lane += kLanes) {
        store_within(to + lane, group.stored - lane,
                     keep_first(group.channels - lane, load<Vector>(blocks + lane)));
      }
    }
    return;
  }
  const int64_t plane = layout.pixels();
  for_each_square(count, group.channels,
                  [&](int64_t pixel, auto pixels, int32_t lane, auto lanes) SP_INLINE_LAMBDA {
                    Vector square[kLanes] = {};
                    for (int row = 0; row < kLanes && row < pixels; ++row) {
                      square[row] = load<Vector>(blocks + (pixel + row) * kBlockLanes + lane);
                    }
                    transpose(square);
                    for (int row = 0; row < kLanes && row < lanes; ++row) {
                      T* const start = to + (lane + row) * plane + pixel;
                      if (ahead > 0) prefetch_ahead(start, ahead);
                      store_within(start, pixels, square[row]);
                    }
                  });
}

}  // namespace sp::SP_TARGET
