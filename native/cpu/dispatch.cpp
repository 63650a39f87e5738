// Lists the back ends that this processor can run. It is asked on every call, so nothing is cached.
#include "core/backend.hpp"

#ifdef SP_HAS_AVX2
#include <cpuid.h>
#endif

namespace sp {

namespace portable {
extern const sp_backend kBackend;
}

#ifdef SP_HAS_AVX2
namespace avx2 {
extern const sp_backend kBackend;
}
namespace avx512 {
extern const sp_backend kBackend;
}

enum class X86Level { baseline, avx2, avx512 };

// __builtin_cpu_supports would bring a mutable global with it.
static X86Level x86_level() {
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  constexpr unsigned kSystemSaves256Bits = 0b110, kSystemSaves512Bits = 0b1110'0110;
  constexpr unsigned kAvx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL | bit_BMI2;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0, saved = 0;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx)) return X86Level::baseline;
  if (!has(ecx, bit_AVX | bit_FMA | bit_F16C | bit_OSXSAVE)) return X86Level::baseline;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
  if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) return X86Level::baseline;
  if (!has(ebx, bit_AVX2) || !has(saved, kSystemSaves256Bits)) return X86Level::baseline;
  return has(ebx, kAvx512) && has(saved, kSystemSaves512Bits) ? X86Level::avx512 : X86Level::avx2;
}
#endif

#ifdef SP_HAS_NEON
namespace neon {  // every aarch64 processor has it
extern const sp_backend kBackend;
}
#endif

}  // namespace sp

const sp_backend* sp_cpu_backend(int32_t index) {
  if (index < 0) return nullptr;
#ifdef SP_HAS_AVX2
  const sp::X86Level level = sp::x86_level();
  if (level >= sp::X86Level::avx512 && index-- == 0) return &sp::avx512::kBackend;
  if (level >= sp::X86Level::avx2 && index-- == 0) return &sp::avx2::kBackend;
#endif
#ifdef SP_HAS_NEON
  if (index-- == 0) return &sp::neon::kBackend;
#endif
  return index == 0 ? &sp::portable::kBackend : nullptr;
}
