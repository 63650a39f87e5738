#include "ops/roi_common/rules.hpp"

#include "ops/roi_align/problem.hpp"

namespace sp {
namespace {

enum { kHalfPixel, kMode, kOutputHeight, kOutputWidth, kSamplingRatio, kSpatialScale };
constexpr FieldRule kFields[] = {
    integer("coordinate_transformation_mode", 0, 1).or_default(1),
    integer("mode", 0, 2).or_default(1),
    integer("output_height", 1, kMaxBins).or_default(1),
    integer("output_width", 1, kMaxBins).or_default(1),
    integer("sampling_ratio", 0, kMaxSamplingRatio).or_default(0),
    real("spatial_scale", kSmallestPositive, kLargestFinite).or_default(1),
};
constexpr InputRule kInputs[] = {{"X", 4, 4}, kRoisRule, kBatchIndicesRule};

sp_shape output_shape(const ShapeScope& scope) {
  return make_shape(scope.input(1, 0), scope.input(0, 1), scope.field(kOutputHeight),
                    scope.field(kOutputWidth));
}

constexpr OutputRule kOutputs[] = {{"Y", output_shape, like_input<0>}};

sp_status plan(const Call& call, ProblemStorage& storage) {
  const Fields& fields = call.fields;
  RoiAlign problem{
      {},
      {fields[kSpatialScale].real, fields[kSamplingRatio].integer(),
       fields[kHalfPixel].integer() == 1 ? Alignment::half_pixel : Alignment::unaligned},
      static_cast<Reduction>(fields[kMode].integer())};
  SP_RETURN_IF_REFUSED(plan_regions(call, call.inputs[0], call.outputs[0], problem));
  storage.store(problem);
  return SP_OK;
}

constexpr Rules kVersions[] = {
    {"ROIAlign_TRT", "2", kFields, kInputs, kOutputs, accepts_float_regions, plan}};

}  // namespace

const Versions kRoiAlignVersions = Versions::checked<kVersions>();

}  // namespace sp
