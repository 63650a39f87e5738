// Counts the calls of the allocator, on any thread, during each call of the library.
//
// A program's own definitions replace the C library's for every library in the process, and
// operator new and operator delete end in them. An argument names an allocation to plant.
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <new>

#include "life_cycle.hpp"
#include "safe_plugins_threads.h"

namespace {
std::atomic<int64_t> allocator_calls{0};
}

#define PROBE_INTERCEPT(Result, name, parameters, arguments, original) \
  extern "C" Result name parameters noexcept {                         \
    ++allocator_calls;                                                 \
    return original arguments;                                         \
  }
// dlsym itself may allocate, so these go to glibc's second names.
#define PROBE_INTERCEPT_BASIC(Result, name, parameters, arguments) \
  extern "C" Result __libc_##name parameters;                      \
  PROBE_INTERCEPT(Result, name, parameters, arguments, __libc_##name)
#define PROBE_INTERCEPT_OTHER(Result, name, parameters, arguments) \
  PROBE_INTERCEPT(Result, name, parameters, arguments,             \
                  reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name)))

// clang-format off
PROBE_INTERCEPT_BASIC(void*, malloc, (size_t bytes), (bytes))
PROBE_INTERCEPT_BASIC(void*, calloc, (size_t count, size_t bytes), (count, bytes))
PROBE_INTERCEPT_BASIC(void*, realloc, (void* memory, size_t bytes), (memory, bytes))
PROBE_INTERCEPT_BASIC(void*, memalign, (size_t alignment, size_t bytes), (alignment, bytes))
PROBE_INTERCEPT_BASIC(void*, valloc, (size_t bytes), (bytes))
PROBE_INTERCEPT_BASIC(void*, pvalloc, (size_t bytes), (bytes))
PROBE_INTERCEPT_BASIC(void, free, (void* memory), (memory))
PROBE_INTERCEPT_OTHER(void*, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
PROBE_INTERCEPT_OTHER(int, posix_memalign, (void** memory, size_t alignment, size_t bytes),
                      (memory, alignment, bytes))
PROBE_INTERCEPT_OTHER(void*, mmap, (void* at, size_t bytes, int use, int how, int file, off_t from),
                      (at, bytes, use, how, file, from))
PROBE_INTERCEPT_OTHER(void*, mmap64, (void* at, size_t bytes, int use, int how, int file, off_t from),
                      (at, bytes, use, how, file, from))
PROBE_INTERCEPT_OTHER(int, munmap, (void* at, size_t bytes), (at, bytes))
PROBE_INTERCEPT_OTHER(int, brk, (void* end), (end))
PROBE_INTERCEPT_OTHER(void*, sbrk, (intptr_t bytes), (bytes))
// clang-format on

namespace probe {
namespace {

using Allocation = void* (*)();

// The first three reach the allocator from within another library, as a kernel's call would.
const std::map<std::string, Allocation> kPlants = {
    {"new", [] { return operator new(8); }},
    {"aligned-new", [] { return operator new(8, std::align_val_t{64}); }},
    {"strdup", []() -> void* { return strdup("planted"); }},
    {"malloc", [] { return malloc(8); }},
    {"mmap", [] { return mmap(nullptr, 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }},
    {"sbrk", [] { return sbrk(0); }}};

class AllocationMeter {
 public:
  explicit AllocationMeter(Allocation plant) : plant_(plant) {
    require(pool_ != nullptr && sem_init(&helped_, 0, 0) == 0, "the thread pool");
  }
  ~AllocationMeter() { sp_destroy_thread_pool(pool_); }

  template <class Call>
  int64_t measure(Call call) {
    const int64_t before = allocator_calls;
    call();
    return allocator_calls - before;
  }

  const sp_parallel_for* parallel_for() const { return &interface_; }
  int64_t helper_tasks() const { return helper_tasks_; }

 private:
  struct Run {
    AllocationMeter& meter;
    void (*task)(void*, int32_t);
    void* argument;
    pthread_t caller = pthread_self();
    bool has_waited = false;
  };

  static void run(void* context, int32_t count, void (*task)(void*, int32_t), void* argument) {
    auto& meter = *static_cast<AllocationMeter*>(context);
    Run run = {meter, task, argument};
    meter.pool_->run(meter.pool_->context, count, run_task, &run);
    while (sem_trywait(&meter.helped_) == 0) continue;
  }

  // On a busy machine the caller would take every task, so it waits until a helper has run one.
  static void run_task(void* argument, int32_t index) {
    Run& run = *static_cast<Run*>(argument);
    AllocationMeter& meter = run.meter;
    run.task(run.argument, index);
    if (!pthread_equal(pthread_self(), run.caller)) {
      if (++meter.helper_tasks_ == 1 && meter.plant_ != nullptr) meter.planted_ = meter.plant_();
      sem_post(&meter.helped_);
    } else if (!run.has_waited) {
      const timespec deadline = {time(nullptr) + 60, 0};
      require(sem_timedwait(&meter.helped_, &deadline) == 0, "waiting for the pool's threads");
      run.has_waited = true;
    }
  }

  const Allocation plant_;
  void* volatile planted_ = nullptr;
  const sp_parallel_for* const pool_ = sp_create_thread_pool(kThreads);
  const sp_parallel_for interface_ = {this, run};
  std::atomic<int64_t> helper_tasks_{0};
  sem_t helped_;
};

}  // namespace
}  // namespace probe

int main(int count, char** arguments) {
  probe::AllocationMeter meter(count > 1 ? probe::kPlants.at(arguments[1]) : nullptr);
  probe::Readings readings;
  probe::LifeCycles(meter, readings).run();
  readings.print();
  std::printf("helper tasks\t%" PRId64 "\n", meter.helper_tasks());
}
