#include "ops/roi_common/rules.hpp"

#include "core/tensor.hpp"
#include "ops/roi_align_grad/problem.hpp"

namespace sp {
namespace {

enum { kMapShape, kPooledHeight, kPooledWidth, kSpatialScale, kSamplingRatio, kEndMode };
constexpr FieldRule kFields[] = {
    integers("xdiff_shape", 4, 0, kMaxExtent),
    integer("pooled_height", 0, kMaxBins),
    integer("pooled_width", 0, kMaxBins),
    real("spatial_scale", kSmallestPositive, kLargestFinite),
    integer("sample_num", 0, kMaxSamplingRatio).or_default(2),
    integer("roi_end_mode", 0, 3).or_default(1),
};
constexpr InputRule kInputs[] = {{"grad", 4, 4}, kRoisRule, kBatchIndicesRule};

sp_shape output_shape(const ShapeScope& scope) {
  return make_shape(scope.field(kMapShape, 0), scope.field(kMapShape, 1), scope.field(kMapShape, 2),
                    scope.field(kMapShape, 3));
}

constexpr OutputRule kOutputs[] = {{"dX", output_shape, like_input<0>}};

sp_status plan(const Call& call, ProblemStorage& storage) {
  const Fields& fields = call.fields;
  const sp_shape expected = {4,
                             {call.inputs[1].shape.extents[0], fields[kMapShape].integers[1],
                              fields[kPooledHeight].integer(), fields[kPooledWidth].integer()}};
  if (!same_shape(call.inputs[0].shape, expected)) {
    return call.reporter.refuse(SP_BAD_TENSOR, "grad is ", call.inputs[0].shape,
                                ", but the boxes and fields make it ", expected);
  }
  const auto alignment = static_cast<Alignment>(min(fields[kEndMode].integer(), 2));  // 3 is 2
  RoiAlignGrad problem{{},
                       {fields[kSpatialScale].real, fields[kSamplingRatio].integer(), alignment}};
  SP_RETURN_IF_REFUSED(plan_regions(call, call.outputs[0], call.inputs[0], problem));
  storage.store(problem);
  return SP_OK;
}

constexpr Rules kVersions[] = {
    {"ROIAlignGrad", "1", kFields, kInputs, kOutputs, accepts_float_regions, plan}};

}  // namespace

const Versions kRoiAlignGradVersions = Versions::checked<kVersions>();

}  // namespace sp
