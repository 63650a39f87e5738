// One thread's share of a tile of the backward: 16 channels of a pixel, and the bins that reach it.
#pragma once

#include <cstdint>

#include "cuda/divisor.cuh"
#include "ops/roi_align_grad/cuda_geometry.cuh"

namespace sp::cuda {

constexpr int kTilePixels = 32;
constexpr int kGroups = 8;  // threads per pixel
constexpr int kThreadChannels = 16;
constexpr int kThreads = kTilePixels * kGroups;
constexpr int kBoxesPerScan = kWarpSize * kWarpSize;

struct Tables {
  BoxTables forward;
  AdjointGeometry adjoint;
};

struct TileShape {
  int32_t height;
  int32_t width;  // a power of two
};

struct TileIndexing {
  TileShape shape;
  Divisor<int64_t> columns;
  Divisor<int64_t> rows;
  Divisor<int64_t> slices;  // of the channels
  Divisor<int64_t> lanes;
  int64_t box_step;
  uint32_t bins_step;  // from one of a thread's packs to the next
  int64_t map_step;
};

struct Tile {
  int32_t image;
  Span rows;
  Span columns;
};

SP_DEVICE bool overlap(Span a, Span b) { return max(a.begin, b.begin) < min(a.end, b.end); }
SP_DEVICE bool contains(Span span, int32_t at) { return at >= span.begin && at < span.end; }
SP_DEVICE int32_t lowest_bit(uint32_t bits) { return __ffs(static_cast<int>(bits)) - 1; }

// The whole block calls visit(box) for each box that overlaps the tile, in rising order.
template <class Visitor>
SP_DEVICE void for_each_box(const BoxTables& tables, int32_t count, const Tile& tile,
                            Visitor visit) {
  __shared__ uint32_t hits[kWarpSize];  // a bit for each box of the scan
  const int32_t lane = threadIdx.x % kWarpSize;
  for (int64_t first = 0; first < count; first += kBoxesPerScan) {
    if (first > 0) __syncthreads();
#pragma unroll
    for (int32_t start = 0; start < kBoxesPerScan; start += kThreads) {
      const int32_t offset = start + static_cast<int32_t>(threadIdx.x);
      const int64_t box = first + offset;
      const uint32_t word =
          __ballot_sync(kWholeWarp, box < count && tables.images[box] == tile.image &&
                                        overlap(tables.row_footprints[box], tile.rows) &&
                                        overlap(tables.column_footprints[box], tile.columns));
      if (lane == 0) hits[offset / kWarpSize] = word;
    }
    __syncthreads();
    for (uint32_t words = __ballot_sync(kWholeWarp, hits[lane] != 0); words != 0;
         words &= words - 1) {
      const int32_t word = lowest_bit(words);
      for (uint32_t bits = hits[word]; bits != 0; bits &= bits - 1) {
        visit(static_cast<int32_t>(first) + word * kWarpSize + lowest_bit(bits));
      }
    }
  }
}

// Neighbouring threads touch neighbouring memory: the next pixel when they move single elements,
// and the next lanes when they move packs.
template <int N>
constexpr int kChannelStep = N == 1 ? 1 : N * kGroups;

template <class T, int N>
class Gatherer {
 public:
  static constexpr int kPacks = kThreadChannels / N;
  using Sums = Floats<N>[kPacks];

  SP_DEVICE Gatherer(const Regions& regions, const Tables& tables, const TileIndexing& indexing,
                     int64_t tile)
      : regions_(regions), tables_(tables), indexing_(indexing) {
    const auto [height, width] = indexing.shape;
    const auto left = static_cast<int32_t>(indexing.columns.take(tile)) * width;
    const auto top = static_cast<int32_t>(indexing.rows.take(tile)) * height;
    const int64_t slice = indexing.slices.take(tile);
    tile_ = {static_cast<int32_t>(tile), {top, top + height}, {left, left + width}};

    const int32_t pixel = N == 1 ? threadIdx.x % kTilePixels : threadIdx.x / kGroups;
    const int32_t group = N == 1 ? threadIdx.x / kTilePixels : threadIdx.x % kGroups;
    y_ = top + (pixel >> lowest_bit(width));
    x_ = left + (pixel & (width - 1));
    const int32_t within_slice = group * (N == 1 ? kPacks : N);
    const int64_t channel = slice * kGroups * kThreadChannels + within_slice;
    channels_ = static_cast<int32_t>(regions.map.channels - channel);
    block_ = channel;
    lane_ = static_cast<int32_t>(indexing.lanes.take(block_));
  }

  // The whole block calls either of these. This one returns the number of terms, up to 2^30.
  SP_DEVICE int32_t add(const T* gradient, Sums& sums) const {
    return for_each_bin(gradient, [&](Tap row, Tap column, const T* bin) {
      if (channels_ > (kPacks - 1) * kChannelStep<N>) {
        add_bin(sums, row.weight * column.weight, bin, INT32_MAX);
      } else {
        add_bin(sums, row.weight * column.weight, bin, channels_);
      }
    });
  }

  // This one takes the thread's elements from `first` on.
  template <int kCount>
  SP_DEVICE void add(const T* gradient, int first, double (&sums)[kCount]) const {
    for_each_bin(gradient, [&](Tap row, Tap column, const T* bin) {
      const double weight = double{row.weight} * column.weight;
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const int element = first + i;
        if (is_channel(element))
          sums[i] += weight * to_float(pack_of(bin, element / N)[element % N]);
      }
    });
  }

  // Whether this thread's element is neither padding nor beyond the last channel.
  SP_DEVICE bool is_channel(int element) const {
    return element / N * kChannelStep<N> + element % N < channels_;
  }

  SP_DEVICE void write(const Sums& sums, T* output) const {
    const Layout& map = regions_.map;
    const int64_t slots = map.padded_channels() - map.channels + channels_;
    if (y_ >= map.height || x_ >= map.width || slots <= 0) return;
    T* target = target_in(output);
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      if (pack * int64_t{kChannelStep<N>} >= slots) break;
      const Pack<T, N> result = from_floats<T>(sums[pack]);
      store(target + pack * indexing_.map_step,
            N == 1 ? result : without_padding(result, channels_ - pack * kChannelStep<N>));
    }
  }

  // The element is a channel of a pixel in the map.
  SP_DEVICE void write(int element, double sum, T* output) const {
    target_in(output)[element / N * indexing_.map_step + element % N] =
        from_float<T>(static_cast<float>(sum));
  }

 private:
  // Calls visit(row, column, bin) for each bin that reaches the pixel, and counts them.
  template <class Visitor>
  SP_DEVICE int32_t for_each_bin(const T* gradient, Visitor visit) const {
    const Layout& bins = regions_.bins;
    const T* first_box = gradient + (channels_ > 0 ? block_ * bins.block_elements() + lane_ : 0);
    const auto bin_columns = static_cast<uint32_t>(bins.width);
    const auto lanes = static_cast<uint32_t>(bins.lanes);
    int32_t count = 0;
    for_each_box(tables_.forward, regions_.boxes.count, tile_, [&](int32_t box) {
      if (channels_ <= 0 || !contains(tables_.forward.row_footprints[box], y_) ||
          !contains(tables_.forward.column_footprints[box], x_)) {
        return;
      }
      const AxisTable rows = tables_.adjoint.rows.for_box(box);
      const AxisTable columns = tables_.adjoint.columns.for_box(box);
      const Span row_span = rows.span(y_);
      const Span column_span = columns.span(x_);
      count = min(count + row_span.size() * column_span.size(), 1 << 30);
      const T* first_bin = first_box + box * indexing_.box_step;
      for (int32_t i = row_span.begin; i < row_span.end; ++i) {
        const Tap row = rows.tap(i);
#pragma unroll 1
        for (int32_t j = column_span.begin; j < column_span.end; ++j) {
          const Tap column = columns.tap(j);
          visit(row, column,
                offset_pointer(first_bin, lanes,
                               (row.index * bin_columns + column.index) * sizeof(T)));
        }
      }
    });
    return count;
  }

  // All loads are in flight before the first is used.
  SP_DEVICE void add_bin(Sums& sums, float weight, const T* bin, int32_t channels) const {
    Pack<T, N> values[kPacks] = {};
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      if (pack * kChannelStep<N> < channels) values[pack] = load<N>(pack_of(bin, pack));
    }
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      sums[pack] = add_scaled(sums[pack], weight, to_floats(values[pack]));
    }
  }

  SP_DEVICE const T* pack_of(const T* bin, int pack) const {
    return offset_pointer(bin, indexing_.bins_step, pack * sizeof(T));
  }

  SP_DEVICE T* target_in(T* output) const {
    const Layout& map = regions_.map;
    return output + (tile_.image * map.blocks + block_) * map.block_elements() +
           (y_ * map.width + x_) * map.lanes + lane_;
  }

  const Regions& regions_;
  const Tables& tables_;
  const TileIndexing& indexing_;
  Tile tile_;
  int32_t y_;
  int32_t x_;
  int32_t channels_;  // from this thread's first to the map's last
  int32_t lane_;
  int64_t block_;
};

}  // namespace sp::cuda
