// Lets libFuzzer follow code that g++ compiled. g++ reports each basic block through a call that
// libFuzzer no longer accepts, so the linker sends it here, and edges go to its extra counters.
#include <cstdint>

namespace {

constexpr uintptr_t kCounters = 1 << 14;
__attribute__((used, section("__libfuzzer_extra_counters"))) uint8_t counters[kCounters];
uintptr_t previous = 0;

}  // namespace

extern "C" {

void __wrap___sanitizer_cov_trace_pc() {
  const auto block = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  ++counters[(block ^ previous) % kCounters];
  previous = block >> 1;
}

void __sanitizer_cov_trace_cmpf(float, float) {}
void __sanitizer_cov_trace_cmpd(double, double) {}

int LLVMFuzzerTestOneInput(const uint8_t* data, uintptr_t size);
int LLVMFuzzerRunDriver(int* count, char*** arguments, int (*test)(const uint8_t*, uintptr_t));
}

int main(int count, char** arguments) {
  return LLVMFuzzerRunDriver(&count, &arguments, [](const uint8_t* data, uintptr_t size) {
    previous = 0;
    return LLVMFuzzerTestOneInput(data, size);
  });
}
