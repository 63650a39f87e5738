#pragma once

#include <cstdint>

#include "cuda/tactics.cuh"

namespace sp::cuda {

struct MaxPoolTactic {
  // Of planar maps. Small tiles leave enough blocks resident to hide each other's loads.
  int32_t tile_threads;
  int32_t tile_bytes;
  // Of the others. A thread takes more rows at stride 1, where a row's maximum serves several.
  int32_t direct_threads;
  int32_t rows_at_stride_1;
  int32_t rows_at_stride_2;
};

constexpr int kMaxTileThreads = 256;
constexpr int kMaxDirectThreads = 128;
constexpr MaxPoolTactic kMaxPoolTactics[] = {
    {128, 14 * 1024, 128, 10, 2},
    {128, 7 * 1024, 128, 4, 1},
    {256, 28 * 1024, 128, 20, 4},
    {256, 14 * 1024, 64, 10, 8},
};
static_assert(largest_of(kMaxPoolTactics, &MaxPoolTactic::tile_threads) <= kMaxTileThreads);
static_assert(largest_of(kMaxPoolTactics, &MaxPoolTactic::direct_threads) <= kMaxDirectThreads);

}  // namespace sp::cuda
