#include "core/rules.hpp"

#include "core/tensor.hpp"
#include "ops/deformable_attention/problem.hpp"

namespace sp {
namespace {

using Problem = DeformableAttention;

constexpr InputRule kInputs[] = {{"value", 4, 4},
                                 {"level_shapes", 2, 2},
                                 {"level_starts", 1, 1},
                                 {"locations", 6, 6},
                                 {"weights", 5, 5}};

bool accepts(const Fields&, int32_t position, const sp_tensor* inputs) {
  const sp_type type = inputs[position].type;
  if (inputs[position].format != SP_LINEAR) return false;
  if (position == Problem::kValue) {
    return type == SP_FLOAT32 || type == SP_FLOAT16 || type == SP_BFLOAT16;
  }
  if (position < Problem::kLocations) return type == SP_INT32 || type == SP_INT64;
  return type == SP_FLOAT32 || type == inputs[Problem::kValue].type;
}

sp_shape with_heads(const ShapeScope& scope) {
  return make_shape(scope.input(Problem::kValue, 0), scope.input(Problem::kLocations, 1),
                    scope.input(Problem::kValue, 2), scope.input(Problem::kValue, 3));
}

sp_shape merged(const ShapeScope& scope) {
  return make_shape(scope.input(Problem::kValue, 0), scope.input(Problem::kLocations, 1),
                    scope.input(Problem::kValue, 2) * scope.input(Problem::kValue, 3));
}

constexpr OutputRule kWithHeads[] = {{"output", with_heads, like_input<Problem::kValue>}};
constexpr OutputRule kMerged[] = {{"output", merged, like_input<Problem::kValue>}};

sp_status require_shape(const Call& call, int32_t position, const sp_shape& shape) {
  if (same_shape(call.inputs[position].shape, shape)) return SP_OK;
  return call.reporter.refuse(SP_BAD_TENSOR, kInputs[position].name, " is ",
                              call.inputs[position].shape, ", but the other inputs need ", shape);
}

sp_status plan(const Call& call, ProblemStorage& storage) {
  const sp_tensor* inputs = call.inputs;
  const int64_t* value = inputs[Problem::kValue].shape.extents;
  const int64_t* locations = inputs[Problem::kLocations].shape.extents;
  const int64_t images = value[0], positions = value[1], heads = value[2], channels = value[3];
  const int64_t queries = locations[1], levels = locations[3], points = locations[4];
  SP_RETURN_IF_REFUSED(require_shape(call, Problem::kLevelShapes, {2, {levels, 2}}));
  SP_RETURN_IF_REFUSED(require_shape(call, Problem::kLevelStarts, {1, {levels}}));
  SP_RETURN_IF_REFUSED(
      require_shape(call, Problem::kLocations, {6, {images, queries, heads, levels, points, 2}}));
  SP_RETURN_IF_REFUSED(
      require_shape(call, Problem::kWeights, {5, {images, queries, heads, levels, points}}));
  const int64_t samples = levels * points;
  if (samples == 0 || samples > Problem::kMaxSamples || levels > Problem::kMaxLevels) {
    return call.reporter.refuse(SP_BAD_TENSOR, levels, " levels of ", points,
                                " points are not 1 to ", Problem::kMaxSamples,
                                " samples on at most ", Problem::kMaxLevels, " levels");
  }
  if (positions > Problem::kMaxPositions ||
      max<int64_t>(positions, 1) * heads * channels > INT32_MAX) {
    return call.reporter.refuse(SP_BAD_TENSOR, "value is ", inputs[Problem::kValue].shape,
                                ", but an image may have ", Problem::kMaxPositions,
                                " positions and ", int32_t{INT32_MAX}, " elements");
  }
  const auto narrow = [](int64_t extent) { return static_cast<int32_t>(extent); };
  storage.store(Problem{inputs[Problem::kValue].type, inputs[Problem::kLevelShapes].type,
                        inputs[Problem::kLevelStarts].type, inputs[Problem::kLocations].type,
                        inputs[Problem::kWeights].type, narrow(images), narrow(positions),
                        narrow(queries), narrow(heads), narrow(channels), narrow(levels),
                        narrow(points), narrow(samples), narrow(heads * channels),
                        images * queries * heads});
  return SP_OK;
}

constexpr Rules kVersions[] = {
    {"MultiscaleDeformableAttnPlugin_TRT", "2", {}, kInputs, kWithHeads, accepts, plan},
    {"MMCVMultiScaleDeformableAttention", "1", {}, kInputs, kMerged, accepts, plan},
};

}  // namespace

const Versions kDeformableAttentionVersions = Versions::checked<kVersions>();

}  // namespace sp
