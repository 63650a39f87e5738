// Starting kernels.
#pragma once

#include <cstdint>

#include "core/kernels.hpp"
#include "core/layout.hpp"
#include "core/pointers.hpp"
#include "cuda/limits.cuh"
#include "cuda/pack.cuh"
#include "cuda/platform.cuh"
#include "cuda/tactics.cuh"

namespace sp::cuda {

constexpr int kWarpSize = 32;
constexpr unsigned kWholeWarp = ~0U;

// Groups of blocks. One launch can hold a group, but perhaps not all of them.
struct Grid {
  int64_t groups;
  int64_t blocks_per_group;
  int32_t threads;
  int32_t shared_bytes = 0;
};

// Each block is a group.
inline Grid grid_of_threads(int64_t total, int32_t per_block) {
  return {ceil_div<int64_t>(total, per_block), 1, per_block};
}

SP_DEVICE int64_t thread_in_grid(int64_t first_block) {
  return (first_block + blockIdx.x) * blockDim.x + threadIdx.x;
}

SP_DEVICE int32_t block_threads() { return static_cast<int32_t>(blockDim.x); }

SP_DEVICE void report_faults(FaultWord word, uint32_t faults) {
  if (faults != 0) atomicOr(word.address, word.bits_for(faults));
}

// Takes as many launches as the grid needs. The kernel's first parameter is its launch's first
// group.
template <class... Parameters, class... Arguments>
DeviceError start(void (*kernel)(int64_t, Parameters...), Grid grid, const Launch& launch,
                  const Arguments&... arguments) {
  const int64_t max_groups = max<int64_t>(kMaxBlocks / grid.blocks_per_group, 1);
  for (int64_t first = 0; first < grid.groups; first += max_groups) {
    const int64_t blocks = min(max_groups, grid.groups - first) * grid.blocks_per_group;
    const DeviceError error =
        start_kernel(kernel, static_cast<unsigned>(blocks), static_cast<unsigned>(grid.threads),
                     static_cast<unsigned>(grid.shared_bytes), launch.stream, first, arguments...);
    if (error != nullptr) return error;
  }
  return nullptr;
}

// Whether the lanes of input 0 and of output 0 can be moved 16 bytes at a time.
template <class T>
bool has_wide_lanes(const Layout& layout, const Launch& launch) {
  return layout.lanes % kWide<T> == 0 && is_aligned(launch.inputs[0], kWideBytes) &&
         is_aligned(launch.outputs[0], kWideBytes);
}

}  // namespace sp::cuda
