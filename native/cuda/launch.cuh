// Starting kernels, and choosing among their instances.
#pragma once

#include <cstdint>

#include "core/kernels.hpp"
#include "core/layout.hpp"
#include "core/pointers.hpp"
#include "cuda/pack.cuh"
#include "cuda/platform.cuh"

namespace sp::cuda {

constexpr int kWarpSize = 32;
constexpr unsigned kWholeWarp = ~0U;

struct Grid {
  int64_t blocks;
  int32_t threads;
  int32_t shared_bytes = 0;
};

inline Grid grid_of_threads(int64_t total, int32_t per_block) {
  return {ceil_div<int64_t>(total, per_block), per_block};
}

__device__ __forceinline__ int64_t thread_in_grid() {
  return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

template <class... Parameters, class... Arguments>
DeviceError start(void (*kernel)(Parameters...), Grid grid, const Launch& launch,
                  const Arguments&... arguments) {
  if (grid.blocks > INT32_MAX) return "the tensors need more blocks than a CUDA grid holds";
  return start_kernel(kernel, static_cast<unsigned>(grid.blocks),
                      static_cast<unsigned>(grid.threads), static_cast<unsigned>(grid.shared_bytes),
                      launch.stream, arguments...);
}

// Each calls `visit` with a value of the element type.
template <class Visit>
DeviceError with_float_type(sp_type type, Visit visit) {
  return type == SP_FLOAT16 ? visit(__half{}) : visit(float{});
}

template <class Visit>
DeviceError with_element_type(sp_type type, Visit visit) {
  return type == SP_INT8 ? visit(int8_t{}) : with_float_type(type, visit);
}

// Whether the lanes of input 0 and of the output can be moved 16 bytes at a time.
template <class T>
bool has_wide_lanes(const Layout& layout, const Launch& launch) {
  return layout.lanes % kWide<T> == 0 && is_aligned(launch.inputs[0], kWideBytes) &&
         is_aligned(launch.output, kWideBytes);
}

}  // namespace sp::cuda
