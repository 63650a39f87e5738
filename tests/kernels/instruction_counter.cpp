// Counts the instructions of one call of sp_enqueue, by x86's trap after each of them.
#include <signal.h>
#include <ucontext.h>
#include <x86intrin.h>

namespace {

constexpr long kTrapFlag = 0x100;
volatile long count;
long most;

void on_trap(int, siginfo_t*, void* context) {
  count = count + 1;
  if (count >= most) static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
}

}  // namespace

// Stops counting at `limit`. Returns -1 if the call fails.
extern "C" long count_instructions(int (*enqueue)(void*, void*), void* plugin, void* launch,
                                   long limit) {
  struct sigaction counting = {}, before;
  counting.sa_sigaction = on_trap;
  counting.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &counting, &before);
  count = 0;
  most = limit;
  __writeeflags(__readeflags() | kTrapFlag);
  const int status = enqueue(plugin, launch);
  __writeeflags(__readeflags() & ~kTrapFlag);
  sigaction(SIGTRAP, &before, nullptr);
  return status == 0 ? count : -1;
}
