// Stacks that take turns on one system thread, and that the sanitizers can tell apart.
#pragma once

#include <sanitizer/common_interface_defs.h>
#include <sanitizer/tsan_interface.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstddef>

namespace executor {

// How the kernels, but not the executor, are instrumented.
enum class Kind { address, thread, coverage };
constexpr bool kFindsOverruns = Kind::EXECUTOR_KIND == Kind::address;
constexpr bool kFindsRaces = Kind::EXECUTOR_KIND == Kind::thread;

// To TSan, all that came before a fiber's release happens before a later acquire, and nothing else
// orders two fibers.
class Ordering {
 public:
  void release() {
    if constexpr (kFindsRaces) __tsan_release(this);
  }
  void acquire() {
    if constexpr (kFindsRaces) __tsan_acquire(this);
  }

 private:
  [[maybe_unused]] char address_;
};

// After its first entry a fiber switches with the compiler's own jumps: swapcontext makes a system
// call each time, and the sanitizers take the C library's longjmp for an unwinding.
class Fiber {
 public:
  bool exists() const { return stack_ != nullptr; }

  // `body` calls entered() first, and never returns.
  void create(void (*body)()) {
    body_ = body;
    stack_ = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack_, kGuardBytes, PROT_NONE);
    if constexpr (kFindsRaces) {
      host_identity_ = __tsan_get_current_fiber();
      identity_ = __tsan_create_fiber(0);
    }
  }

  // Runs the fiber until it suspends itself.
  __attribute__((noinline)) void resume() {
    if (__builtin_setjmp(host_registers_) == 0) {
      announce(identity_, stack_, kStackBytes);
      if (body_ != nullptr) enter();
      jump(registers_);
    }
    if constexpr (kFindsOverruns) __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
  }

  __attribute__((noinline)) void suspend() {
    if (__builtin_setjmp(registers_) == 0) {
      announce(host_identity_, host_stack_, host_stack_bytes_);
      jump(host_registers_);
    }
    entered();
  }

  void entered() {
    if constexpr (kFindsOverruns) {
      __sanitizer_finish_switch_fiber(nullptr, &host_stack_, &host_stack_bytes_);
    }
  }

 private:
  static constexpr size_t kStackBytes = 256 * 1024;
  static constexpr size_t kGuardBytes = 64 * 1024;

  static void announce([[maybe_unused]] void* identity, [[maybe_unused]] const void* stack,
                       [[maybe_unused]] size_t stack_bytes) {
    if constexpr (kFindsRaces) {
      __tsan_switch_to_fiber(identity, __tsan_switch_to_fiber_no_sync);
    } else if constexpr (kFindsOverruns) {
      __sanitizer_start_switch_fiber(nullptr, stack, stack_bytes);
    }
  }

  __attribute__((noinline)) static void jump(void** registers) { __builtin_longjmp(registers, 1); }

  __attribute__((noinline)) void enter() {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stack_;
    context.uc_stack.ss_size = kStackBytes;
    context.uc_link = nullptr;
    makecontext(&context, body_, 0);
    body_ = nullptr;
    setcontext(&context);
  }

  void (*body_)();  // until it is entered
  void* stack_;
  void* identity_;
  void* registers_[5];
  const void* host_stack_;
  size_t host_stack_bytes_;
  void* host_identity_;
  void* host_registers_[5];
};

}  // namespace executor
