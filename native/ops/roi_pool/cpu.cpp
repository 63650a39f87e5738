#include "core/kernels.hpp"
#include "ops/roi_common/cpu_forward.hpp"
#include "ops/roi_pool/cpu_lookup.hpp"

namespace sp::SP_TARGET {

int64_t workspace_bytes(const RoiPool& problem, int32_t threads) {
  return with_type<float, Half, int8_t>(problem.type, [&](auto element) {
    return forward_workspace_bytes<LookupPooler<decltype(element)>>(problem, threads);
  });
}

DeviceError run(const RoiPool& problem, const Launch& launch) {
  with_type<float, Half, int8_t>(problem.type, [&](auto element) {
    using T = decltype(element);
    run_forward<LookupPooler<T>, T>(problem, launch);
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
