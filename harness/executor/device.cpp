// The runner's device, when that is the executor.
#include "device.hpp"

#include "executor.hpp"

namespace runner {

const sp_backend* backend(int32_t index) { return index == 0 ? sp_cuda_backend() : nullptr; }

const sp_parallel_for* thread_pool(int32_t) { return nullptr; }

void refuse_launch(int64_t countdown) { executor::refuse_launch(countdown); }

}  // namespace runner
