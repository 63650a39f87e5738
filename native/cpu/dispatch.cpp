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

// __builtin_cpu_supports would bring a mutable global with it.
static bool is_supported() {
  constexpr unsigned kFeatures = bit_AVX | bit_FMA | bit_F16C | bit_OSXSAVE;
  constexpr unsigned kSystemSavesVectors = 0b110;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || (ecx & kFeatures) != kFeatures) return false;
  __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
  if ((eax & kSystemSavesVectors) != kSystemSavesVectors) return false;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_AVX2) != 0;
}
}  // namespace avx2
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
  if (sp::avx2::is_supported() && index-- == 0) return &sp::avx2::kBackend;
#endif
#ifdef SP_HAS_NEON
  if (index-- == 0) return &sp::neon::kBackend;
#endif
  return index == 0 ? &sp::portable::kBackend : nullptr;
}
