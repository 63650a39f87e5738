#include "core/rules.hpp"

#include "core/tensor.hpp"
#include "ops/add_and_shift/problem.hpp"

namespace sp {
namespace {

enum { kOffset };
constexpr FieldRule kFields[] = {integer("offset", 0, INT32_MAX)};

enum { kA, kB, kC, kKeys };
constexpr InputRule kInputs[] = {{"a", 3, 3}, {"b", 3, 3}, {"c", 3, 3}, {"keys", 1, 1}};

bool accepts(const Fields&, int32_t position, const sp_tensor* inputs) {
  const sp_tensor& tensor = inputs[position];
  if (position == kB) return same_storage(tensor, inputs[kA]);
  if (position == kC) return tensor.type == SP_FLOAT32 && tensor.format == inputs[kA].format;
  if (position == kKeys) return tensor.type == SP_INT32 && tensor.format == SP_LINEAR;
  if (tensor.format == SP_HWC) return tensor.type == SP_FLOAT32;
  return tensor.format == SP_LINEAR && (tensor.type == SP_FLOAT32 || tensor.type == SP_BFLOAT16);
}

sp_shape sum_shape(const ShapeScope& scope) { return scope.inputs[kA]; }
sp_shape shifted_shape(const ShapeScope& scope) { return scope.inputs[kKeys]; }

constexpr OutputRule kOutputs[] = {{"sum", sum_shape, like_input<kA>},
                                   {"shifted", shifted_shape, linear<SP_INT64>}};

sp_status plan(const Call& call, ProblemStorage& storage) {
  const sp_tensor& a = call.inputs[kA];
  if (!same_shape(call.inputs[kB].shape, a.shape) || !same_shape(call.inputs[kC].shape, a.shape)) {
    return call.reporter.refuse(SP_BAD_TENSOR, "b and c must have a's shape, ", a.shape);
  }
  storage.store(AddAndShift{a.type, call.fields[kOffset].integer(), layout_of(a).elements(),
                            call.inputs[kKeys].shape.extents[0]});
  return SP_OK;
}

constexpr Rules kVersions[] = {{"AddAndShift", "1", kFields, kInputs, kOutputs, accepts, plan}};

}  // namespace

const Versions kAddAndShiftVersions = Versions::checked<kVersions>();

}  // namespace sp
