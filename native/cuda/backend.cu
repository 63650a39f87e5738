#include "core/kernels.hpp"
#include "cuda/tactics.cuh"

namespace sp::cuda {
namespace {

constexpr sp_backend with_tactics(sp_backend backend) {
#define SP_OFFER_TACTICS(Problem) backend.kernels[k##Problem].tactic_count = tactic_count<Problem>;
  SP_FOR_EACH_OPERATOR(SP_OFFER_TACTICS)
#undef SP_OFFER_TACTICS
  return backend;
}

constexpr sp_backend kBackend = with_tactics(make_backend("cuda", SP_DEVICE_CUDA));

}  // namespace
}  // namespace sp::cuda

const sp_backend* sp_cuda_backend() { return &sp::cuda::kBackend; }
