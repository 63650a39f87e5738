// Starting kernels, and choosing among their instances.
#pragma once

#include <cstdint>

#include "core/kernels.hpp"
#include "core/layout.hpp"
#include "core/pointers.hpp"
#include "cuda/limits.cuh"
#include "cuda/pack.cuh"
#include "cuda/platform.cuh"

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

// Each calls `visit` with a value of the element type.
template <class Visitor>
DeviceError with_float_type(sp_type type, Visitor visit) {
  return type == SP_FLOAT16 ? visit(__half{}) : visit(float{});
}

template <class Visitor>
DeviceError with_element_type(sp_type type, Visitor visit) {
  return type == SP_INT8 ? visit(int8_t{}) : with_float_type(type, visit);
}

// Whether the lanes of input 0 and of the output can be moved 16 bytes at a time.
template <class T>
bool has_wide_lanes(const Layout& layout, const Launch& launch) {
  return layout.lanes % kWide<T> == 0 && is_aligned(launch.inputs[0], kWideBytes) &&
         is_aligned(launch.output, kWideBytes);
}

}  // namespace sp::cuda
