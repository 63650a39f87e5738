#include "ops/roi_common/rules.hpp"

#include "ops/roi_pool/problem.hpp"

namespace sp {
namespace {

enum { kSize, kScale };
constexpr FieldRule kFields[] = {
    integers("size", 2, 1, kMaxBins),
    real("scale", kSmallestPositive, 1),
};
constexpr InputRule kInputs[] = {{"X", 4, 4}, kRoisRule, kBatchIndicesRule};

sp_shape output_shape(const ShapeScope& scope) {
  return make_shape(scope.input(1, 0), scope.input(0, 1), scope.field(kSize, 0),
                    scope.field(kSize, 1));
}

constexpr OutputRule kOutputs[] = {{"Y", output_shape, like_input<0>}};

sp_status plan(const Call& call, ProblemStorage& storage) {
  RoiPool problem{{}, call.fields[kScale].real};
  SP_RETURN_IF_REFUSED(plan_regions(call, call.inputs[0], call.outputs[0], problem));
  storage.store(problem);
  return SP_OK;
}

constexpr Rules kVersions[] = {
    {"ROI_Pool", "1", kFields, kInputs, kOutputs, accepts_regions, plan}};

}  // namespace

const Versions kRoiPoolVersions = Versions::checked<kVersions>();

}  // namespace sp
