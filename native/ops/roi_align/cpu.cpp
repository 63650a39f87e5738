// ROIAlign. The average is a separable weighted sum, with the samples merged into one tap a pixel.
#include "core/kernels.hpp"
#include "ops/roi_align/cpu_maximum.hpp"
#include "ops/roi_align/cpu_overflow.hpp"
#include "ops/roi_common/cpu_forward.hpp"
#include "ops/roi_common/cpu_separable.hpp"

namespace sp::SP_TARGET {
namespace {

struct WeightedSum {
  using Vector = Floats;
  SP_INLINE static Floats start(Floats values, Floats weight) { return values * weight; }
  SP_INLINE static Floats add(Floats sum, Floats values, Floats weight) {
    return multiply_add(values, weight, sum);
  }
};

template <Reduction kReduction>
using MaximumReducer = BoxReducer<SeparateSamples, SampleMaximum<kReduction>>;
using AverageReducer = BoxReducer<AveragedSamples, SeparableReduction<WeightedSum>>;

// Calls body(Tag<Reducer>{}).
template <class Body>
auto with_reducer(Reduction reduction, Body body) {
  if (reduction == Reduction::average) return body(Tag<AverageReducer>{});
  return reduction == Reduction::max_corner ? body(Tag<MaximumReducer<Reduction::max_corner>>{})
                                            : body(Tag<MaximumReducer<Reduction::max_sample>>{});
}

}  // namespace

int64_t workspace_bytes(const RoiAlign& problem, int32_t threads) {
  return with_reducer(problem.reduction, [&](auto reducer) {
    return forward_workspace_bytes<typename decltype(reducer)::Type>(problem, threads);
  });
}

DeviceError run(const RoiAlign& problem, const Launch& launch) {
  const bool overflowed = with_reducer(problem.reduction, [&](auto reducer) {
    return with_type<float, Half>(problem.type, [&](auto element) {
      return run_forward<typename decltype(reducer)::Type, decltype(element)>(problem, launch);
    });
  });
  // Only sums of float32 values can reach the end of its range.
  if (overflowed && problem.type == SP_FLOAT32 && problem.reduction != Reduction::max_corner) {
    repair_overflows(problem, launch);
  }
  return nullptr;
}

}  // namespace sp::SP_TARGET
