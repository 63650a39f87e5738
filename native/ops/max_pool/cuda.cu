// Chooses among the max-pool kernels.
#include "ops/max_pool/cuda_direct.cuh"
#include "ops/max_pool/cuda_planar.cuh"

namespace sp::cuda {
namespace {

template <class T>
DeviceError pool(const MaxPool& problem, const Launch& launch) {
  return has_wide_lanes<T>(problem.input, launch)
             ? start_direct<T, kWide<T>, AnyWindow>(problem, launch)
             : start_direct<T, 1, AnyWindow>(problem, launch);
}

template <class T, class Window, class... OtherWindows>
DeviceError pool(const MaxPool& problem, const Launch& launch) {
  if (Window::fits(problem)) {
    if (fits_in_tiles<T>(problem)) return start_planar<T, Window>(problem, launch);
    if (has_wide_lanes<T>(problem.input, launch)) {
      return start_direct<T, kWide<T>, Window>(problem, launch);
    }
  }
  return pool<T, OtherWindows...>(problem, launch);
}

}  // namespace

int64_t workspace_bytes(const MaxPool&, int32_t) { return 0; }

template <>
int32_t tactic_count<MaxPool>() {
  return count_of(kMaxPoolTactics);
}

DeviceError run(const MaxPool& problem, const Launch& launch) {
  return with_type<float, __half, BFloat16, int8_t>(problem.type, [&](auto element) {
    return pool<decltype(element), SlidingWindow<2, 2>, SlidingWindow<3, 2>, SlidingWindow<3, 1>,
                SlidingWindow<5, 1>>(problem, launch);
  });
}

}  // namespace sp::cuda
