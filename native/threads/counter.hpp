// A counter that threads can wait on.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace sp {

// A waiter spins at first, because waking a sleeper takes longer than a small kernel runs.
class alignas(64) Counter {
 public:
  std::atomic<int32_t> value{0};

  void wait_while(int32_t unchanged) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (value == unchanged) {
      if (std::chrono::steady_clock::now() < deadline) continue;
      ++sleepers_;
      futex(FUTEX_WAIT_PRIVATE, unchanged);  // returns at once if the value has changed
      --sleepers_;
    }
  }

  // Call this after changing the value.
  void wake(int32_t waiters) {
    if (sleepers_ > 0) futex(FUTEX_WAKE_PRIVATE, waiters);
  }

 private:
  static constexpr std::chrono::microseconds kSpinTime{200};

  void futex(int operation, int32_t argument) {
    syscall(SYS_futex, &value, operation, argument, nullptr);
  }

  std::atomic<int32_t> sleepers_{0};
};

}  // namespace sp
