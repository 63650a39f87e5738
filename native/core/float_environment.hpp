// The calling thread's floating-point mode and flags.
#pragma once

#include <cfenv>

#include "core/arithmetic.hpp"

namespace sp {

// While it lives, the thread rounds to nearest, keeps subnormals and traps on nothing. It starts
// with no flag raised, and gives the caller's mode and flags back.
class DefaultFloatEnvironment {
 public:
  SP_INLINE DefaultFloatEnvironment() {
    fegetenv(&callers_);
    fesetenv(FE_DFL_ENV);
  }
  SP_INLINE ~DefaultFloatEnvironment() { fesetenv(&callers_); }

  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  fenv_t callers_;
};

// Whether finite numbers have given an infinite one, in this thread's part of the call. Reading
// the processor's flag spares the inner loops a test of each result.
SP_INLINE bool has_overflowed() { return fetestexcept(FE_OVERFLOW) != 0; }

}  // namespace sp
