#include "core/rules.hpp"

#include "core/tensor.hpp"
#include "ops/max_pool/problem.hpp"

namespace sp {
namespace {

// Together these keep every position of every window within int32.
constexpr int32_t kMaxSide = 1 << 30;
constexpr int32_t kMaxStep = 1 << 20;
constexpr int32_t kMaxDilation = 1 << 10;

enum { kKernelShape, kStrides, kPads, kPoolingType, kDilations, kCeilMode };
constexpr FieldRule kFields[] = {
    integers("kernel_shape", 2, 1, kMaxStep),
    integers("strides", 2, 1, kMaxStep),
    integers("pads", 2, 0, kMaxStep).or_length(4),
    integer("pType", 0, 0).or_default(0),
    integers("dilations", 2, 1, kMaxDilation).or_default(1),
    integer("ceil_mode", 0, 1).or_default(0),
};
constexpr InputRule kInputs[] = {{"X", 4, 4}};

bool accepts(const Fields&, int32_t, const sp_tensor* inputs) {
  return is_feature_format(inputs[0].type, inputs[0].format);
}

Dimension window_count(const ShapeScope& scope, int32_t axis) {
  const Dimension one = scope.constant(1);
  const Dimension stride = scope.field(kStrides, axis);
  const Dimension ceil_mode = scope.field(kCeilMode);
  const Dimension input_end = scope.input(0, 2 + axis) + scope.field(kPads, axis);
  const Dimension after = scope.field(kPads, (2 + axis) % scope.fields[kPads].length);
  const Dimension reach =
      scope.field(kDilations, axis) * (scope.field(kKernelShape, axis) - one) + one;
  const Dimension last = (input_end + after - reach + ceil_mode * (stride - one)).floor_div(stride);
  // Ceil mode drops a last window that starts beyond the input. Each term grows with the input, so
  // that the bounds which TensorRT works out for a profile are exact.
  const Dimension last_inside = (input_end - one).floor_div(stride);
  return last.at_most(last_inside).at_least(last - ceil_mode) + one;
}

sp_shape output_shape(const ShapeScope& scope) {
  return make_shape(scope.input(0, 0), scope.input(0, 1), window_count(scope, 0),
                    window_count(scope, 1));
}

constexpr OutputRule kOutputs[] = {{"Y", output_shape, like_input<0>}};

bool every_window_holds_input(const Windows& windows, int32_t extent, int32_t count) {
  if (windows.padding >= windows.reach()) return false;
  if (int64_t{count - 1} * windows.stride - windows.padding >= extent) return false;
  // A window that starts in the padding can step right over the input. The pattern repeats.
  for (int32_t window = 0; window < min(count, windows.dilation); ++window) {
    if (windows.inside(window, extent).empty()) return false;
  }
  return true;
}

sp_status plan_axis(const Call& call, int32_t axis, Windows& windows) {
  const char* name = axis == 0 ? "height " : "width ";
  const auto extent = static_cast<int32_t>(call.inputs[0].shape.extents[2 + axis]);
  const auto count = static_cast<int32_t>(call.outputs[0].shape.extents[2 + axis]);
  windows = {call.fields[kKernelShape].integers[axis], call.fields[kStrides].integers[axis],
             call.fields[kDilations].integers[axis], call.fields[kPads].integers[axis]};
  if (extent < 1 || extent > kMaxSide) {
    return call.reporter.refuse(SP_BAD_TENSOR, name, extent, " must be 1 to ", kMaxSide);
  }
  if (count < 1) return call.reporter.refuse(SP_BAD_TENSOR, name, extent, " holds no window");
  if (!every_window_holds_input(windows, extent, count)) {
    return call.reporter.refuse(SP_BAD_TENSOR, "at ", name, extent, " a window holds only padding");
  }
  return SP_OK;
}

sp_status plan(const Call& call, ProblemStorage& storage) {
  MaxPool problem{
      call.outputs[0].type, layout_of(call.inputs[0]), layout_of(call.outputs[0]), {}, {}};
  SP_RETURN_IF_REFUSED(plan_axis(call, 0, problem.rows));
  SP_RETURN_IF_REFUSED(plan_axis(call, 1, problem.columns));
  storage.store(problem);
  return SP_OK;
}

constexpr Rules kVersions[] = {{"MaxPoolPlugin", "1", kFields, kInputs, kOutputs, accepts, plan}};

}  // namespace

const Versions kMaxPoolVersions = Versions::checked<kVersions>();

}  // namespace sp
