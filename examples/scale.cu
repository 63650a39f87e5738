// The CUDA kernel of Scale, in docs/own-plugins.md.
#include "plugin.hpp"

namespace plugin::cuda {

template <class T>
__global__ void scale(Tensor<const T> x, float factor, Tensor<T> y) {
  const int64_t at = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (at < x.size()) y[at] = T(float(x[at]) * factor);
}

int64_t workspace_bytes(const Call&) { return 0; }

Error run(const Call& call) {
  call.x.with_type([&](auto zero) {
    using T = decltype(zero);
    const dim3 blocks(ceil_div(call.x.size(), 256));
    scale<<<blocks, 256, 0, call.stream>>>(call.x.as<T>(), call.factor, call.y.as<T>());
  });
  return nullptr;
}

}  // namespace plugin::cuda
