// ROIAlign. The average is a separable weighted sum, with the samples merged into one tap a pixel.
#include "core/kernels.hpp"
#include "regions/cpu_forward.hpp"
#include "regions/cpu_separable.hpp"
#include "roi_align/cpu_maximum.hpp"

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
using MaximumKernel = Forward<SeparateSamples, SampleMaximum<kReduction>>;
using AverageKernel = Forward<AveragedSamples, SeparableReduction<WeightedSum>>;

template <class Body>
auto with_kernel(const RoiAlign& problem, Body body) {
  const AveragedSamples geometry = {problem.sampling};
  if (problem.reduction == Reduction::average) return body(AverageKernel(problem, geometry));
  return problem.reduction == Reduction::max_corner
             ? body(MaximumKernel<Reduction::max_corner>(problem, {geometry}))
             : body(MaximumKernel<Reduction::max_sample>(problem, {geometry}));
}

}  // namespace

int64_t workspace_bytes(const RoiAlign& problem, int32_t threads) {
  return with_kernel(problem, [&](const auto& kernel) { return kernel.workspace_bytes(threads); });
}

DeviceError run(const RoiAlign& problem, const Launch& launch) {
  with_kernel(problem, [&](const auto& kernel) {
    with_float_type(problem.type,
                    [&](auto element) { kernel.template run<decltype(element)>(launch); });
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
