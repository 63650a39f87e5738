#include "core/kernels.hpp"
#include "cpu/vector.hpp"
#include "ops/add_and_shift/problem.hpp"

namespace sp::SP_TARGET {

int64_t workspace_bytes(const AddAndShift&, int32_t) { return 0; }

DeviceError run(const AddAndShift& problem, const Launch& launch) {
  with_type<float, BFloat16>(problem.type, [&](auto element) {
    using T = decltype(element);
    for (int64_t at = 0; at < problem.elements; at += kLanes) {
      const int64_t remaining = problem.elements - at;
      const auto a = load_within<Floats>(static_cast<const T*>(launch.inputs[0]) + at, remaining);
      const auto b = load_within<Floats>(static_cast<const T*>(launch.inputs[1]) + at, remaining);
      const auto c =
          load_within<Floats>(static_cast<const float*>(launch.inputs[2]) + at, remaining);
      store_within(static_cast<T*>(launch.outputs[0]) + at, remaining, a + b + c);
    }
  });
  const auto* const keys = static_cast<const int32_t*>(launch.inputs[3]);
  auto* const shifted = static_cast<int64_t*>(launch.outputs[1]);
  for (int64_t at = 0; at < problem.keys; ++at) shifted[at] = int64_t{keys[at]} + problem.offset;
  return nullptr;
}

}  // namespace sp::SP_TARGET
