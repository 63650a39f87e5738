// Moves planar channels in and out of dense blocks. Those keep the elements' own width, so a cache
// line holds one pixel of 16 float32 channels, 32 float16 or 64 int8.
#pragma once

#include <cstdint>

#include "cpu/ranges.hpp"
#include "cpu/specialize.hpp"
#include "cpu/vector.hpp"

namespace sp::SP_TARGET {

template <class T>
struct alignas(kCacheLine) DenseChannelBlock {
  using Keys = KeysFor<T>;
  static constexpr int kChannels = kCacheLine / sizeof(T);
  static constexpr int kVectors = kCacheLine / kVectorBytes;

  Keys vectors[kVectors];

  SP_INLINE DenseChannelBlock maximum_with(const DenseChannelBlock& other) const {
    DenseChannelBlock larger;
#pragma GCC unroll 4
    for (int at = 0; at < kVectors; ++at)
      larger.vectors[at] = maximum(vectors[at], other.vectors[at]);
    return larger;
  }

  SP_INLINE DenseChannelBlock as_elements() const {
    DenseChannelBlock elements;
#pragma GCC unroll 4
    for (int at = 0; at < kVectors; ++at) elements.vectors[at] = from_keys(vectors[at]);
    return elements;
  }
};

// The planes of one block's channels. Spare lanes repeat the last channel, in both directions.
template <class T>
class Planes {
 public:
  using ChannelBlock = DenseChannelBlock<T>;
  static constexpr int kSide = kPartBytes / sizeof(T);  // of a square; no plane is smaller

  Planes(int64_t pixels, int64_t channels) : pixels_(pixels) {
    for (int lane = 0; lane < ChannelBlock::kChannels; ++lane) {
      offsets_[lane] = min<int64_t>(lane, channels - 1) * pixels;
    }
  }

  // Makes keys of the `wanted` pixels, and of those that share their squares. Returns their end.
  int64_t read(const T* from, Range wanted, ChannelBlock* blocks) const {
    constexpr int64_t kLookAhead = 3 * (kCacheLine / sizeof(T));
    int64_t end = wanted.begin;
    while (end < wanted.end) {
      end = min(end + kSide, pixels_);
      const int64_t start = end - kSide, ahead = min(kLookAhead, pixels_ - end);
      for (int vector = 0; vector < ChannelBlock::kVectors; ++vector) {
        Keys square[kSide];
#pragma GCC unroll 16
        for (int row = 0; row < kSide; ++row) {
          square[row] = to_keys<T>(Keys(load_parts([&](int part) SP_INLINE_LAMBDA {
            const T* const pixel = from + offset(vector, part, row) + start;
            __builtin_prefetch(pixel + ahead);
            return pixel;
          })));
        }
        transpose_parts(square);
#pragma GCC unroll 16
        for (int row = 0; row < kSide; ++row) blocks[start + row].vectors[vector] = square[row];
      }
    }
    return end;
  }

  // The blocks hold elements, not keys. Calls step() once for about kLanes pixels.
  template <class Step>
  __attribute__((noinline)) void write(const ChannelBlock* blocks, T* to, Step step) const {
    const int64_t pixels = pixels_;
    int64_t pixel = 0;
    if constexpr (sizeof(T) == 4) {  // whole vectors take fewer stores than parts
      for (; pixel + kLanes <= pixels; pixel += kLanes) {
        write_squares<kLanes>(blocks + pixel, [&](auto& square, int vector) SP_INLINE_LAMBDA {
          transpose(square);
#pragma GCC unroll 16
          for (int row = 0; row < kLanes; ++row) {
            store_bits(to + pixel + offset(vector, 0, row), square[row]);
          }
        });
        step();
      }
    }
    for (; pixel < pixels; pixel += kSide) {
      const int64_t start = min(pixel, pixels - kSide);  // the last may overlap the one before
      write_squares<kSide>(blocks + start, [&](auto& square, int vector) SP_INLINE_LAMBDA {
        transpose_parts(square);
#pragma GCC unroll 16
        for (int row = 0; row < kSide; ++row) {
          store_parts([&](int part)
                          SP_INLINE_LAMBDA { return to + start + offset(vector, part, row); },
                      Ints(square[row]));
        }
      });
      step();
    }
  }

 private:
  using Keys = typename ChannelBlock::Keys;

  SP_INLINE int64_t offset(int vector, int part, int row) const {
    return offsets_[vector * kLanesOf<Keys> + part * kSide + row];
  }

  template <int kPixels, class Write>
  SP_INLINE static void write_squares(const ChannelBlock* blocks, Write write_square) {
    for (int vector = 0; vector < ChannelBlock::kVectors; ++vector) {
      Keys square[kPixels];
#pragma GCC unroll 16
      for (int row = 0; row < kPixels; ++row) square[row] = blocks[row].vectors[vector];
      write_square(square, vector);
    }
  }

  int64_t pixels_;
  int64_t offsets_[ChannelBlock::kChannels];
};

}  // namespace sp::SP_TARGET
