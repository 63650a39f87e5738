// Kernels for Hard.yaml, which read a member of each kind.
#include "plugin.hpp"

namespace plugin::cpu {

int64_t workspace_bytes(const CallV1&) { return 0; }

Error run(const CallV1& call) {
  call.x.with_type([&](auto zero) {
    using T = decltype(zero);
    const auto x = call.x.as<T>();
    const int64_t row = x.size() / x.shape[0];
    call.parallel_for(x.size(), [&](int64_t at) {
      call.y.as<T>()[at] = T(call.mask[at / row] ? float(x[at]) * call.scales[0] : 0);
    });
  });
  const int64_t total = call.step + call.sizes[call.sizes.size() - 1] +
                        10 * (call.note == "größe") + 100 * call.has_stream +
                        1000 * call.table.size() + (call.new_.is_present ? call.new_[0] : 0);
  call.kept_count.with_type([&](auto zero) { call.kept_count.as<decltype(zero)>()[0] = total; });
  for (int64_t at = 0; at < call.x2.size(); ++at) call.x2[at] = true;
  return nullptr;
}

int64_t workspace_bytes(const CallV2_beta& call) { return call.x.size() == 7 ? -1 : 0; }

Error run(const CallV2_beta& call) {
  for (int64_t at = 0; at < call.x.size(); ++at) {
    call.y[2 * at] = call.x[at];
    call.y[2 * at + 1] = float(BFloat16(call.x[at]));
  }
  return nullptr;
}

}  // namespace plugin::cpu
