// Max-pool straight from global memory. A thread takes N lanes of one column, over a few rows.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cuda/divisor.cuh"
#include "cuda/launch.cuh"
#include "ops/max_pool/cuda_sliding.cuh"
#include "ops/max_pool/cuda_tactics.cuh"

namespace sp::cuda {

// Any size, stride and dilation.
struct AnyWindow {};

// The output rows of a thread.
template <class Window>
int32_t strip_rows([[maybe_unused]] const MaxPoolTactic& tactic) {
  if constexpr (std::is_same_v<Window, AnyWindow>) {
    return 1;
  } else {
    return Window::kStride == 1 ? tactic.rows_at_stride_1 : tactic.rows_at_stride_2;
  }
}

struct DirectIndexing {
  Divisor<int64_t> packs;  // per pixel
  Divisor<int64_t> columns;
  Divisor<int64_t> strips;
  Divisor<int64_t> blocks;
  int64_t threads;
  int32_t strip_rows;
};

template <class T, int N>
SP_DEVICE Pack<T, N> pool_any_window(const MaxPool& problem, const T* input, int32_t row,
                                     int32_t column) {
  const Layout& in = problem.input;
  const Span rows = problem.rows.inside(row, static_cast<int32_t>(in.height));
  const Span columns = problem.columns.inside(column, static_cast<int32_t>(in.width));
  Pack<T, N> result = filled<T, N>(-INFINITY);
  for (int32_t y = rows.begin; y < rows.end; y += problem.rows.dilation) {
    for (int32_t x = columns.begin; x < columns.end; x += problem.columns.dilation) {
      result = maximum(result, load<N>(input + (y * in.width + x) * in.lanes));
    }
  }
  return result;
}

template <class T, int N, class Window, class Write>
SP_DEVICE void pool_sliding_window(const MaxPool& problem, const T* input, Span rows,
                                   int32_t column, Write write) {
  const Layout& in = problem.input;
  const auto reduce_row = [&](int32_t row) {
    const T* pixels = input + row * (in.width * in.lanes);
    const auto at = [&](int offset) {
      const int32_t x =
          clamp(problem.columns.start(column) + offset, 0, static_cast<int32_t>(in.width - 1));
      return load<N>(offset_pointer(pixels, static_cast<uint32_t>(in.lanes), x * sizeof(T)));
    };
    Pack<T, N> result = at(0);
#pragma unroll
    for (int offset = 1; offset < Window::kSize; ++offset) result = maximum(result, at(offset));
    return result;
  };
  Window::template slide<2>(problem, rows, reduce_row, write);
}

template <class T, int N, class Window>
__global__ void __launch_bounds__(kMaxDirectThreads, 5)
    max_pool_direct(int64_t first_block, MaxPool problem, DirectIndexing indexing,
                    const T* __restrict__ input, T* __restrict__ output) {
  const Layout& out = problem.output;
  int64_t index = thread_in_grid(first_block);
  if (index >= indexing.threads) return;
  const int64_t lane = indexing.packs.take(index) * N;
  const auto column = static_cast<int32_t>(indexing.columns.take(index));
  const auto first_row = static_cast<int32_t>(indexing.strips.take(index)) * indexing.strip_rows;
  input += index * problem.input.block_elements() + lane;
  output += index * out.block_elements() + column * out.lanes + lane;
  const auto channels =
      static_cast<int32_t>(out.channels - indexing.blocks.take(index) * out.lanes - lane);

  const auto write = [&](int32_t row, const Pack<T, N>& result) {
    store(output + row * (out.width * out.lanes), without_padding(result, channels));
  };
  if constexpr (std::is_same_v<Window, AnyWindow>) {
    write(first_row, pool_any_window<T, N>(problem, input, first_row, column));
  } else {
    const Span rows{first_row,
                    min(first_row + indexing.strip_rows, static_cast<int32_t>(out.height))};
    pool_sliding_window<T, N, Window>(problem, input, rows, column, write);
  }
}

template <class T, int N, class Window>
DeviceError start_direct(const MaxPool& problem, const Launch& launch) {
  const Layout& out = problem.output;
  const MaxPoolTactic tactic = chosen(kMaxPoolTactics, launch);
  const int32_t rows = strip_rows<Window>(tactic);
  const int64_t strips = ceil_div<int64_t>(out.height, rows);
  const DirectIndexing indexing{Divisor<int64_t>(out.lanes / N),
                                Divisor<int64_t>(out.width),
                                Divisor<int64_t>(strips),
                                Divisor<int64_t>(out.blocks),
                                out.elements() / out.height / N * strips,
                                rows};
  return start(max_pool_direct<T, N, Window>,
               grid_of_threads(indexing.threads, tactic.direct_threads), launch, problem, indexing,
               static_cast<const T*>(launch.inputs[0]), static_cast<T*>(launch.outputs[0]));
}

}  // namespace sp::cuda
