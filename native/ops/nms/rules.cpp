#include "core/rules.hpp"

#include <cmath>

#include "core/tensor.hpp"
#include "ops/nms/problem.hpp"

namespace sp {
namespace {

// Of one image. Their list on a GPU, at 8 bytes each, then fits in 512 MiB.
constexpr int64_t kMaxScores = 67'000'000;

enum {
  kScoreThreshold,
  kIouThreshold,
  kMaxOutputBoxes,
  kBackgroundClass,
  kScoreActivation,
  kClassAgnostic,
  kBoxCoding,
  kInclusiveThresholds
};
constexpr FieldRule kFields[] = {
    real("score_threshold", -kLargestFinite, kLargestFinite),
    real("iou_threshold", 0, kLargestFinite),
    integer("max_output_boxes", 1, kMaxExtent),
    integer("background_class", -1, INT32_MAX).or_default(-1),
    integer("score_activation", 0, 1).or_default(0),
    integer("class_agnostic", 0, 1).or_default(0),
    integer("box_coding", 0, 1).or_default(0),
    integer("inclusive_thresholds", 0, 1).or_default(1),
};

constexpr InputRule kInputs[] = {{"boxes", 3, 4}, {"scores", 3, 4}, {"anchors", 3, 3, true}};

bool accepts(const Fields&, int32_t position, const sp_tensor* inputs) {
  const sp_tensor& tensor = inputs[position];
  if (position == Nms::kAnchors) return same_storage(tensor, inputs[Nms::kBoxes]);
  return tensor.format == SP_LINEAR &&
         (tensor.type == SP_FLOAT32 || tensor.type == SP_FLOAT16 || tensor.type == SP_BFLOAT16);
}

sp_shape one_per_image(const ShapeScope& scope) {
  return make_shape(scope.input(Nms::kBoxes, 0), scope.constant(1));
}

sp_shape four_per_slot(const ShapeScope& scope) {
  return make_shape(scope.input(Nms::kBoxes, 0), scope.field(kMaxOutputBoxes), scope.constant(4));
}

sp_shape one_per_slot(const ShapeScope& scope) {
  return make_shape(scope.input(Nms::kBoxes, 0), scope.field(kMaxOutputBoxes));
}

constexpr OutputRule kOutputs[] = {
    {"num_detections", one_per_image, linear<SP_INT32>},
    {"detection_boxes", four_per_slot, like_input<Nms::kBoxes>},
    {"detection_scores", one_per_slot, like_input<Nms::kScores>},
    {"detection_classes", one_per_slot, linear<SP_INT32>},
};

sp_status check_shapes(const Call& call) {
  const sp_shape& scores = call.inputs[Nms::kScores].shape;
  const int64_t images = scores.extents[0];
  const int64_t anchors = scores.extents[1];
  const int64_t classes = scores.extents[2];
  if (scores.rank == 4 && scores.extents[3] != 1) {
    return call.reporter.refuse(SP_BAD_TENSOR, "scores is ", scores,
                                ", but a fourth axis must be 1");
  }
  if (anchors * classes > kMaxScores) {
    return call.reporter.refuse(SP_BAD_TENSOR, "scores is ", scores, ", but an image may have ",
                                kMaxScores, " at most");
  }
  const sp_shape& boxes = call.inputs[Nms::kBoxes].shape;
  if (!same_shape(boxes, {3, {images, anchors, 4}}) &&
      !same_shape(boxes, {4, {images, anchors, 1, 4}}) &&
      !same_shape(boxes, {4, {images, anchors, classes, 4}})) {
    return call.reporter.refuse(SP_BAD_TENSOR, "boxes is ", boxes, ", but scores of ", scores,
                                " need [B, A, 4], [B, A, 1, 4] or [B, A, C, 4]");
  }
  if (call.input_count <= Nms::kAnchors) return SP_OK;
  const sp_shape& given = call.inputs[Nms::kAnchors].shape;
  if (!same_shape(given, {3, {1, anchors, 4}}) && !same_shape(given, {3, {images, anchors, 4}})) {
    return call.reporter.refuse(SP_BAD_TENSOR, "anchors is ", given, ", but scores of ", scores,
                                " need [1, A, 4] or [B, A, 4]");
  }
  return SP_OK;
}

// The lowest float32 that passes the bound, or NaN if none does.
float lowest_passing(double bound, bool is_inclusive) {
  const auto nearest = static_cast<float>(bound);
  if (nearest > bound || (is_inclusive && nearest == bound)) return nearest;
  return nearest < INFINITY ? std::nextafter(nearest, INFINITY) : NAN;
}

// The sigmoid rises, so its threshold can be moved to its argument.
float lowest_score(const Fields& fields, bool is_inclusive) {
  const double threshold = fields[kScoreThreshold].real;
  if (fields[kScoreActivation].integer() == 0) return lowest_passing(threshold, is_inclusive);
  if (threshold < 0) return -INFINITY;
  if (threshold > 1) return NAN;
  if (threshold == 0) return lowest_passing(-HUGE_VAL, is_inclusive);
  if (threshold == 1) return lowest_passing(HUGE_VAL, is_inclusive);
  return lowest_passing(std::log(threshold / (1 - threshold)), is_inclusive);
}

sp_status plan(const Call& call, ProblemStorage& storage) {
  SP_RETURN_IF_REFUSED(check_shapes(call));
  const Fields& fields = call.fields;
  const sp_tensor& boxes = call.inputs[Nms::kBoxes];
  const sp_tensor& scores = call.inputs[Nms::kScores];
  const bool is_inclusive = fields[kInclusiveThresholds].integer() == 1;
  const float overlap = fields[kIouThreshold].real;
  Nms problem = {};
  problem.box_type = boxes.type;
  problem.score_type = scores.type;
  problem.images = scores.shape.extents[0];
  problem.anchors = static_cast<int32_t>(scores.shape.extents[1]);
  problem.classes = static_cast<int32_t>(scores.shape.extents[2]);
  problem.max_kept = fields[kMaxOutputBoxes].integer();
  problem.background_class = fields[kBackgroundClass].integer();
  problem.lowest_score = lowest_score(fields, is_inclusive);
  problem.highest_overlap = is_inclusive ? std::nextafter(overlap, 0.0F) : overlap;
  problem.has_box_per_class = boxes.shape.rank == 4 && boxes.shape.extents[2] != 1;
  problem.has_anchors = call.input_count > Nms::kAnchors;
  problem.has_anchors_per_image =
      problem.has_anchors && call.inputs[Nms::kAnchors].shape.extents[0] != 1;
  problem.is_centered = fields[kBoxCoding].integer() == 1;
  problem.has_sigmoid = fields[kScoreActivation].integer() == 1;
  problem.is_class_agnostic = fields[kClassAgnostic].integer() == 1;
  storage.store(problem);
  return SP_OK;
}

constexpr Rules kVersions[] = {
    {"EfficientNMS_TRT", "1", kFields, kInputs, kOutputs, accepts, plan},
};

}  // namespace

const Versions kNmsVersions = Versions::checked<kVersions>();

}  // namespace sp
