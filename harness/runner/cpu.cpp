// The runner's device, when that is the CPU.
#include <map>
#include <memory>

#include "device.hpp"
#include "exchange.hpp"
#include "safe_plugins_threads.h"

namespace runner {

const sp_backend* backend(int32_t index) { return sp_cpu_backend(index); }

const sp_parallel_for* thread_pool(int32_t threads) {
  static std::map<int32_t, std::shared_ptr<const sp_parallel_for>> pools;
  auto& pool = pools[threads];
  if (!pool) pool.reset(sp_create_thread_pool(threads), sp_destroy_thread_pool);
  require(pool != nullptr, "the threads would not start");
  return pool.get();
}

void refuse_launch(int64_t countdown) { require(countdown == 0, "a CPU refuses no launch"); }

}  // namespace runner
