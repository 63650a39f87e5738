#include "cuda/launch.cuh"
#include "ops/add_and_shift/problem.hpp"

namespace sp::cuda {
namespace {

constexpr int kTactics[] = {128, 256};  // the threads of a block
constexpr int kPacked = 4;

template <class T, int N>
__global__ void add(int64_t first_block, int64_t elements, const T* a, const T* b, const float* c,
                    T* sum) {
  const int64_t at = thread_in_grid(first_block) * N;
  if (at >= elements) return;
  const Floats<N> partial = add_scaled(to_floats(load<N>(a + at)), 1, to_floats(load<N>(b + at)));
  store(sum + at, from_floats<T>(add_scaled(partial, 1, load<N>(c + at))));
}

__global__ void shift(int64_t first_block, AddAndShift problem, const int32_t* keys,
                      int64_t* shifted) {
  const int64_t at = thread_in_grid(first_block);
  if (at < problem.keys) shifted[at] = int64_t{keys[at]} + problem.offset;
}

template <class T, int N>
DeviceError start_adding(int64_t elements, const Launch& launch) {
  return start(add<T, N>, grid_of_threads(elements / N, chosen(kTactics, launch)), launch, elements,
               static_cast<const T*>(launch.inputs[0]), static_cast<const T*>(launch.inputs[1]),
               static_cast<const float*>(launch.inputs[2]), static_cast<T*>(launch.outputs[0]));
}

bool can_pack(int64_t elements, const Launch& launch) {
  for (int index = 0; index < 3; ++index) {
    if (!is_aligned(launch.inputs[index], kWideBytes)) return false;
  }
  return elements % kPacked == 0 && is_aligned(launch.outputs[0], kWideBytes);
}

}  // namespace

int64_t workspace_bytes(const AddAndShift&, int32_t) { return 0; }

template <>
int32_t tactic_count<AddAndShift>() {
  return count_of(kTactics);
}

DeviceError run(const AddAndShift& problem, const Launch& launch) {
  const DeviceError error = with_type<float, BFloat16>(problem.type, [&](auto element) {
    using T = decltype(element);
    return can_pack(problem.elements, launch) ? start_adding<T, kPacked>(problem.elements, launch)
                                              : start_adding<T, 1>(problem.elements, launch);
  });
  if (error != nullptr) return error;
  return start(shift, grid_of_threads(problem.keys, chosen(kTactics, launch)), launch, problem,
               static_cast<const int32_t*>(launch.inputs[3]),
               static_cast<int64_t*>(launch.outputs[1]));
}

}  // namespace sp::cuda
