// Each operator has a table of launch configurations, and a tactic is the number of a row, from 1.
// Engines store those numbers, so a row may be retuned or added, but never removed. Every row must
// serve every call, in the same workspace and with the same bits. The first is the default.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels.hpp"

namespace sp::cuda {

template <class Problem>
int32_t tactic_count();

#define SP_DECLARE_TACTICS(Problem) \
  template <>                       \
  int32_t tactic_count<Problem>();
SP_FOR_EACH_OPERATOR(SP_DECLARE_TACTICS)
#undef SP_DECLARE_TACTICS

template <class Tactic, size_t kCount>
constexpr int32_t count_of(const Tactic (&)[kCount]) {
  return kCount;
}

// For asserting launch limits, which only a GPU would otherwise enforce.
template <class Tactic, size_t kCount>
constexpr int32_t largest_of(const Tactic (&tactics)[kCount], int32_t Tactic::* size) {
  int32_t largest = 0;
  for (const Tactic& tactic : tactics) largest = max(largest, tactic.*size);
  return largest;
}

template <class Tactic, size_t kCount>
Tactic chosen(const Tactic (&tactics)[kCount], const Launch& launch) {
  return tactics[launch.tactic > 0 ? launch.tactic - 1 : 0];
}

}  // namespace sp::cuda
