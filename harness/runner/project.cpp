// The runner's devices in a user's project: the CPU, and the executor if it has CUDA kernels.
#include <sys/prctl.h>

#include <csignal>

#include "device.hpp"
#include "safe_plugins_threads.h"

extern "C" [[gnu::weak]] const sp_backend* sp_cuda_backend();

namespace runner {

// A kernel that never returns must not outlive the test that gave up on it.
[[gnu::constructor]] static void end_with_parent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

const sp_backend* backend(int32_t index) {
  if (index == 1 && sp_cuda_backend != nullptr) return sp_cuda_backend();
  return sp_cpu_backend(index);
}

const sp_parallel_for* thread_pool(int32_t threads) {
  static const sp_parallel_for* const pool = sp_create_thread_pool(3);
  return threads > 1 ? pool : nullptr;
}

void refuse_launch(int64_t) {}

}  // namespace runner
