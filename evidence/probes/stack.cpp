// Measures how deep each call of the library goes, by painting the stack beneath it first.
//
// The argument is the number of bytes to paint. A call that goes further reads as that many.
#include <thread>
#include <utility>

#include "life_cycle.hpp"

namespace probe {
namespace {

class StackMeter {
 public:
  StackMeter(int64_t bytes, Readings& readings)
      : words_(bytes / static_cast<int64_t>(sizeof kPaint)), readings_(readings) {}

  // It is no leaf, so it keeps nothing below its stack pointer. The call is inlined into it.
  template <class Call>
  __attribute__((noinline)) int64_t measure(Call call) {
    volatile uint64_t* const top = stack_pointer();
    for (int64_t depth = words_; depth > 0; --depth) top[-depth] = kPaint;
    call();
    int64_t depth = words_;
    while (depth > 0 && top[-depth] == kPaint) --depth;
    const int64_t bytes = depth * static_cast<int64_t>(sizeof kPaint);
    return std::exchange(has_measured_tasks_, false) ? 0 : bytes;
  }

  const sp_parallel_for* parallel_for() const { return &interface_; }

 private:
  static constexpr uint64_t kPaint = 0xA5C3'96E1'5A3C'691E;

  __attribute__((always_inline)) static uint64_t* stack_pointer() {
    uint64_t* pointer = nullptr;
#ifdef __x86_64__
    __asm__ volatile("mov %%rsp, %0" : "=r"(pointer) : : "memory");
#else
    __asm__ volatile("mov %0, sp" : "=r"(pointer) : : "memory");
#endif
    return pointer;
  }

  // Measures each task alone. That paints over the marks of the enqueue around it, which is void.
  static void run(void* context, int32_t count, void (*task)(void*, int32_t), void* argument) {
    auto& meter = *static_cast<StackMeter*>(context);
    for (int32_t index = 0; index < count; ++index) {
      const auto call = [=]() __attribute__((always_inline)) { task(argument, index); };
      meter.readings_.add("a task", meter.measure(call));
    }
    meter.has_measured_tasks_ = true;
  }

  const int64_t words_;
  Readings& readings_;
  const sp_parallel_for interface_ = {this, run};
  bool has_measured_tasks_ = false;
};

}  // namespace
}  // namespace probe

int main(int count, char** arguments) {
  probe::require(count == 2, "its argument");
  probe::Readings readings;
  probe::StackMeter meter(std::atoll(arguments[1]), readings);
  // Unlike the main thread's, this stack is mapped in full from the start.
  std::thread([&] { probe::LifeCycles(meter, readings).run(); }).join();
  readings.print();
}
