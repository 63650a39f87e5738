#include "core/kernels.hpp"

namespace {

constexpr sp_backend kBackend = sp::cuda::make_backend("cuda", SP_DEVICE_CUDA);

}  // namespace

const sp_backend* sp_cuda_backend() { return &kBackend; }
