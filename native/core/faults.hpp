// How a kernel reports bad data. Each device layer has report_faults(word, faults).
#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"
#include "safe_plugins.h"

namespace sp {

// The faults that are about an index. The others are about a number that is not finite.
constexpr uint32_t kIndexFaults = SP_FAULT_INDEX | SP_FAULT_BATCH_INDEX | SP_FAULT_LEVEL;

// Of TensorRT's RuntimeErrorType. The kernels do not tell NaN from infinity, so they set both.
constexpr uint32_t kNotFiniteErrors = 1 | 2;
constexpr uint32_t kGatherError = 4;

struct FaultWord {
  uint32_t* address;
  bool takes_runtime_errors;

  SP_INLINE uint32_t bits_for(uint32_t faults) const {
    if (!takes_runtime_errors) return faults;
    return ((faults & kIndexFaults) != 0 ? kGatherError : 0) |
           ((faults & ~kIndexFaults) != 0 ? kNotFiniteErrors : 0);
  }
};

}  // namespace sp
