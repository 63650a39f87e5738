// The thread pool. The caller works too, and takes any task that no helper has taken, so a run
// finishes even if the helpers are descheduled or were lost in a fork.
#include <fenv.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <new>

#include "safe_plugins_threads.h"
#include "threads/counter.hpp"

namespace sp {
namespace {

class Pool {
 public:
  using Task = void (*)(void* argument, int32_t index);

  const sp_parallel_for* interface() const { return &interface_; }

  bool start(int32_t helpers) {
    for (; helper_count_ < helpers; ++helper_count_) {
      if (pthread_create(&helpers_[helper_count_], nullptr, help, this) != 0) return false;
    }
    return true;
  }

  ~Pool() {
    if (getpid() != process_) return;  // a forked child has no helpers to join
    unclaimed_.value = kStopping;
    unclaimed_.wake(helper_count_);
    for (int32_t index = 0; index < helper_count_; ++index) pthread_join(helpers_[index], nullptr);
  }

 private:
  static constexpr int32_t kStopping = -1;

  static void run(void* context, int32_t count, Task task, void* argument) {
    Pool& pool = *static_cast<Pool*>(context);
    if (count > 1 && !pool.is_busy_.exchange(true)) {
      pool.share_out(count, task, argument);
      pool.is_busy_ = false;
    } else {  // the helpers are serving another caller
      for (int32_t index = 0; index < count; ++index) task(argument, index);
    }
  }

  static void* help(void* context) {
    Pool& pool = *static_cast<Pool*>(context);
    while (pool.unclaimed_.value != kStopping) {
      pool.work();
      pool.unclaimed_.wait_while(0);
    }
    return nullptr;
  }

  // The caller keeps task 0, so that repeated runs find their data in the same core's cache.
  void share_out(int32_t count, Task task, void* argument) {
    task_ = task;
    argument_ = argument;
    fegetmode(&float_mode_);
    unfinished_.value = count - 1;
    unclaimed_.value = count - 1;
    unclaimed_.wake(count - 1);
    task(argument, 0);
    work();
    for (int32_t left = unfinished_.value; left > 0; left = unfinished_.value) {
      unfinished_.wait_while(left);
    }
  }

  // A claimed task keeps its run from ending, so the run is read only after a claim.
  void work() {
    for (int32_t index = unclaimed_.value; index > 0; index = unclaimed_.value) {
      if (!unclaimed_.value.compare_exchange_weak(index, index - 1)) continue;
      fesetmode(&float_mode_);
      task_(argument_, index);
      if (--unfinished_.value == 0) unfinished_.wake(1);
    }
  }

  Counter unclaimed_;
  Counter unfinished_;
  std::atomic<bool> is_busy_{false};
  Task task_ = nullptr;
  void* argument_ = nullptr;
  // The caller's rounding and flushing. With their own, a result would depend on who took a task.
  femode_t float_mode_ = {};
  const sp_parallel_for interface_ = {this, run};
  const pid_t process_ = getpid();
  int32_t helper_count_ = 0;
  pthread_t helpers_[SP_MAX_THREADS - 1] = {};
};

}  // namespace
}  // namespace sp

const sp_parallel_for* sp_create_thread_pool(int32_t threads) {
  if (threads < 1 || threads > SP_MAX_THREADS) return nullptr;
  auto* const pool = new (std::nothrow) sp::Pool;
  if (pool != nullptr && pool->start(threads - 1)) return pool->interface();
  delete pool;
  return nullptr;
}

void sp_destroy_thread_pool(const sp_parallel_for* pool) {
  if (pool != nullptr) delete static_cast<sp::Pool*>(pool->context);
}
