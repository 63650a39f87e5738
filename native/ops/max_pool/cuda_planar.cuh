// Max-pool of planar maps. A tile is whole planes or a band of one, so both its input and its
// output are a single run of memory, which moves in 16-byte pieces whatever the width.
#pragma once

#include <cstdint>

#include "cuda/divisor.cuh"
#include "cuda/launch.cuh"
#include "cuda/staging.cuh"
#include "ops/max_pool/cuda_sliding.cuh"
#include "ops/max_pool/cuda_tactics.cuh"

namespace sp::cuda {

constexpr int kMaxTileBytes = 47 * 1024;
static_assert(largest_of(kMaxPoolTactics, &MaxPoolTactic::tile_bytes) <= kMaxTileBytes);

struct PlanarTiling {
  int32_t planes;            // per tile
  int32_t band_rows;         // output rows per tile and plane
  int32_t strip_rows;        // output rows per thread
  Divisor<int32_t> bands;    // per plane
  Divisor<int32_t> strips;   // per band
  Divisor<int32_t> threads;  // across a row
  int32_t input_bytes;
  int32_t output_bytes;
};

// Neighbouring outputs that one thread computes together, sharing their loads.
template <class T, class Window>
constexpr int kNeighbours = Window::kStride == 1 ? 2 : (sizeof(T) == 1 ? 2 : 1);

template <class T, int N>
struct Neighbours {
  using Value = std::conditional_t<sizeof(T) == 1, int32_t, T>;
  Value values[N];
};

SP_DEVICE int32_t maximum(int32_t a, int32_t b) { return max(a, b); }

template <class T, int N>
SP_DEVICE Neighbours<T, N> maximum(Neighbours<T, N> a, const Neighbours<T, N>& b) {
  if constexpr (sizeof(T) == 2 && N % 2 == 0) {
    return bit_cast<Neighbours<T, N>>(maximum(bit_cast<Pack<T, N>>(a), bit_cast<Pack<T, N>>(b)));
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) a.values[i] = maximum(a.values[i], b.values[i]);
    return a;
  }
}

// `input` starts at row `first_row`, and `output` at row `rows.begin`.
template <class T, class Window>
SP_DEVICE void pool_strip(const MaxPool& problem, const T* input, int32_t first_row, T* output,
                          Span rows, int32_t column) {
  constexpr int kCount = kNeighbours<T, Window>;
  constexpr int kReach = (kCount - 1) * Window::kStride + Window::kSize;
  using Result = Neighbours<T, kCount>;
  const auto width = static_cast<int32_t>(problem.input.width);
  const auto output_width = static_cast<int32_t>(problem.output.width);

  const char* sources[kReach];  // in the first row, so that a load costs one addition
#pragma unroll
  for (int i = 0; i < kReach; ++i) {
    sources[i] = reinterpret_cast<const char*>(
        input + clamp(column * Window::kStride - problem.columns.padding + i, 0, width - 1));
  }
  const auto reduce_row = [&](int32_t row) {
    const int32_t row_offset = (row - first_row) * (width * int32_t{sizeof(T)});
    typename Result::Value values[kReach];
#pragma unroll
    for (int i = 0; i < kReach; ++i) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse,cert-str34-c): int8 is a number, with its sign
      values[i] = *reinterpret_cast<const T*>(sources[i] + row_offset);
    }
    // Each window starts from its overlap with the next, so that the compiler finds it once.
    Result result;
#pragma unroll
    for (int n = 0; n < kCount; ++n) {
      const int shared = n % 2 == 0 ? Window::kStride : 0;
      result.values[n] = values[n * Window::kStride + shared % Window::kSize];
#pragma unroll
      for (int i = 1; i < Window::kSize; ++i) {
        result.values[n] =
            maximum(result.values[n], values[n * Window::kStride + (shared + i) % Window::kSize]);
      }
    }
    return result;
  };
  Window::template slide<2>(problem, rows, reduce_row, [&](int32_t, const Result& result) {
#pragma unroll
    for (int n = 0; n < kCount; ++n) {
      if (n == 0 || column + n < output_width)
        output[column + n] = static_cast<T>(result.values[n]);
    }
    output += output_width;
  });
}

template <class T, class Window>
__global__ void __launch_bounds__(kMaxTileThreads)
    max_pool_planar(int64_t first_tile, MaxPool problem, PlanarTiling tiling,
                    const T* __restrict__ input, T* __restrict__ output) {
  const auto height = static_cast<int32_t>(problem.input.height);
  const auto width = static_cast<int32_t>(problem.input.width);
  const auto output_width = static_cast<int32_t>(problem.output.width);

  int32_t tile = blockIdx.x;
  const int32_t band_start = tiling.bands.take(tile) * tiling.band_rows;
  const Span band{band_start,
                  min(band_start + tiling.band_rows, static_cast<int32_t>(problem.output.height))};
  const Span rows{max(problem.rows.start(band.begin), 0),
                  min(problem.rows.start(band.end - 1) + Window::kSize, height)};
  const int64_t first_plane = (first_tile + tile) * tiling.planes;
  const auto planes = static_cast<int32_t>(
      min<int64_t>(tiling.planes, problem.input.images * problem.input.blocks - first_plane));

  char* shared = static_cast<char*>(dynamic_shared());
  const StagedRun<const T> source(input + (first_plane * height + rows.begin) * width,
                                  ((planes - 1) * height + rows.size()) * width, shared);
  const StagedRun<T> target(
      output + (first_plane * problem.output.height + band.begin) * output_width,
      planes * band.size() * output_width, shared + tiling.input_bytes);
  source.fetch();
  __syncthreads();

  const int32_t items = planes * tiling.strips.value() * tiling.threads.value();
  for (int32_t item = threadIdx.x; item < items; item += block_threads()) {
    int32_t plane = item;
    const int32_t column = tiling.threads.take(plane) * kNeighbours<T, Window>;
    const int32_t offset = tiling.strips.take(plane) * tiling.strip_rows;
    const Span strip{band.begin + offset, min(band.begin + offset + tiling.strip_rows, band.end)};
    if (strip.empty()) continue;
    pool_strip<T, Window>(problem, source.data() + plane * height * width, rows.begin,
                          target.data() + (plane * band.size() + offset) * output_width, strip,
                          column);
  }
  __syncthreads();
  target.write_back();
}

// Whether a tile can hold the input of one output row.
template <class T>
bool fits_in_tiles(const MaxPool& problem) {
  return problem.input.is_planar() &&
         problem.rows.size * problem.input.width + problem.output.width <=
             int64_t{kMaxTileBytes / sizeof(T)};
}

// The strip length that takes a block the fewest steps. Short strips keep more threads busy, but
// each starts by reading rows that the one above it reads too.
template <class Window>
int32_t best_strip_rows(int32_t band_rows, int32_t threads_per_strip, int32_t block_threads) {
  int32_t best = band_rows;
  int64_t fewest_steps = INT64_MAX;
  for (int32_t strips = 1; strips <= min(band_rows, kWarpSize); ++strips) {
    const int32_t rows = ceil_div(band_rows, strips);
    const int64_t steps = int64_t{ceil_div(strips * threads_per_strip, block_threads)} *
                          (rows * Window::kStride + Window::kSize);
    if (steps < fewest_steps) {
      best = rows;
      fewest_steps = steps;
    }
  }
  return best;
}

template <class T, class Window>
PlanarTiling plan_tiles(const MaxPool& problem, const MaxPoolTactic& tactic) {
  const Layout& in = problem.input;
  const Layout& out = problem.output;
  const int64_t budget = tactic.tile_bytes / int64_t{sizeof(T)};
  const auto threads = static_cast<int32_t>(ceil_div<int64_t>(out.width, kNeighbours<T, Window>));

  const int64_t overlap = (Window::kSize - Window::kStride) * in.width;
  const int64_t max_rows =
      max<int64_t>((budget - overlap) / (Window::kStride * in.width + out.width), 1);
  const int64_t whole_planes = budget / (in.pixels() + out.pixels());
  const int64_t bands = whole_planes > 0 ? 1 : ceil_div(out.height, max_rows);
  const auto band_rows = static_cast<int32_t>(ceil_div(out.height, bands));
  const auto planes = static_cast<int32_t>(clamp<int64_t>(whole_planes, 1, in.images * in.blocks));
  const int64_t input_rows =
      planes > 1 ? planes * in.height
                 : min<int64_t>((band_rows - 1) * Window::kStride + Window::kSize, in.height);
  const int32_t strip_rows =
      best_strip_rows<Window>(band_rows, planes * threads, tactic.tile_threads);
  return {planes,
          band_rows,
          strip_rows,
          Divisor<int32_t>(ceil_div<int64_t>(out.height, band_rows)),
          Divisor<int32_t>(ceil_div(band_rows, strip_rows)),
          Divisor<int32_t>(threads),
          staging_bytes<T>(static_cast<int32_t>(input_rows * in.width)),
          staging_bytes<T>(static_cast<int32_t>(out.width * planes * band_rows))};
}

template <class T, class Window>
DeviceError start_planar(const MaxPool& problem, const Launch& launch) {
  const MaxPoolTactic tactic = chosen(kMaxPoolTactics, launch);
  const PlanarTiling tiling = plan_tiles<T, Window>(problem, tactic);
  const int64_t tiles =
      ceil_div<int64_t>(problem.input.images * problem.input.blocks, tiling.planes);
  return start(
      max_pool_planar<T, Window>,
      {tiles, tiling.bands.value(), tactic.tile_threads, tiling.input_bytes + tiling.output_bytes},
      launch, problem, tiling, static_cast<const T*>(launch.inputs[0]),
      static_cast<T*>(launch.outputs[0]));
}

}  // namespace sp::cuda
