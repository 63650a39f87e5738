#include "core/rules.hpp"

#include "core/tensor.hpp"
#include "ops/skip_layer_norm/problem.hpp"

namespace sp {
namespace {

constexpr FieldRule int8_scale(const char* name) {
  return real(name, 0x1p-40, 0x1p40).or_default(1);
}

enum { kTypeId, kGamma, kBeta, kBias, kEpsilon, kInputScale, kSkipScale, kOutputScale, kLd };
constexpr FieldRule kFields[] = {
    integer("type_id", SP_FLOAT32, SP_INT8),
    weights("gamma"),
    weights("beta"),
    weights("bias").optional(),
    real("epsilon", 0, kLargestFinite).or_default(1e-12),
    int8_scale("input_scale"),
    int8_scale("skip_scale"),
    int8_scale("output_scale"),
    integer("ld", 1, kMaxExtent),  // version 5 only
};
constexpr Table<FieldRule> kFieldsWithoutLd = {kFields, kLd};
constexpr InputRule kFixedRankInputs[] = {{"input", 5, 5}, {"skip", 5, 5}};
constexpr InputRule kAnyRankInputs[] = {{"input", 1, SP_MAX_RANK}, {"skip", 1, SP_MAX_RANK}};

sp_status check_fields(const Fields& fields, const Reporter& reporter) {
  const Field& gamma = fields[kGamma];
  for (const int index : {kBeta, kBias}) {
    const Field& field = fields[index];
    if (field.is_given && (field.length != gamma.length || field.type != gamma.type)) {
      return reporter.refuse(SP_BAD_FIELD, kFields[index].name, " must have gamma's type and its ",
                             gamma.length, " elements");
    }
  }
  if (fields[kLd].is_given && fields[kLd].integer() != gamma.length) {
    return reporter.refuse(SP_BAD_FIELD, "ld is ", fields[kLd].integer(), ", but gamma has ",
                           gamma.length, " elements");
  }
  for (const int index : {kInputScale, kSkipScale, kOutputScale}) {
    if (fields[index].is_given != (fields[kTypeId].integer() == SP_INT8)) {
      return reporter.refuse(SP_BAD_FIELD, kFields[index].name,
                             " must be given for int8, and only for int8");
    }
  }
  return SP_OK;
}

bool accepts(const Fields& fields, int32_t position, const sp_tensor* inputs) {
  if (position == 1) return same_storage(inputs[1], inputs[0]);
  const sp_tensor& input = inputs[0];
  if (input.type != fields[kTypeId].integer()) return false;
  return input.format == SP_LINEAR ||
         (input.type == SP_INT8 && (input.format == SP_CHW4 || input.format == SP_CHW32));
}

sp_shape output_shape(const ShapeScope& scope) { return scope.inputs[0]; }

constexpr OutputRule kOutputs[] = {{"output", output_shape, like_input<0>}};

// Whether `axis` has the hidden size and only ones follow it.
bool holds_rows(const sp_shape& shape, int32_t axis, int64_t hidden) {
  if (axis < 0 || shape.extents[axis] != hidden) return false;
  for (int32_t later = axis + 1; later < shape.rank; ++later) {
    if (shape.extents[later] != 1) return false;
  }
  return true;
}

sp_status plan_rows_at(int32_t axis, const Call& call, ProblemStorage& storage) {
  const Fields& fields = call.fields;
  const sp_tensor& input = call.inputs[0];
  const int64_t hidden = fields[kGamma].length;
  if (!same_shape(call.inputs[1].shape, input.shape)) {
    return call.reporter.refuse(SP_BAD_TENSOR, "skip is ", call.inputs[1].shape, ", but input is ",
                                input.shape);
  }
  if (!holds_rows(input.shape, axis, hidden)) {
    return call.reporter.refuse(SP_BAD_TENSOR, "input is ", input.shape,
                                ", which does not end in rows of gamma's ", hidden, " elements");
  }
  const int64_t pitch = input.format == SP_LINEAR ? hidden : layout_of(input).padded_channels();
  storage.store(SkipLayerNorm{
      input.type, fields[kGamma].type, byte_size(input) / element_bytes(input.type) / pitch, hidden,
      pitch, fields[kBias].is_given, fields[kEpsilon].real, fields[kInputScale].real,
      fields[kSkipScale].real, 1 / fields[kOutputScale].real});
  return SP_OK;
}

sp_status plan_fixed_rank(const Call& call, ProblemStorage& storage) {
  return plan_rows_at(2, call, storage);
}

sp_status plan_any_rank(const Call& call, ProblemStorage& storage) {
  const sp_shape& shape = call.inputs[0].shape;
  // A vectorised format blocks the third axis from the end, so the rows must lie along it.
  if (call.inputs[0].format != SP_LINEAR) return plan_rows_at(shape.rank - 3, call, storage);
  int32_t axis = shape.rank - 1;
  while (axis > 0 && shape.extents[axis] == 1 && call.fields[kGamma].length != 1) --axis;
  return plan_rows_at(axis, call, storage);
}

constexpr const char* kName = "CustomSkipLayerNormPluginDynamic";
constexpr Rules kVersions[] = {
    {kName, "5", kFields, kFixedRankInputs, kOutputs, accepts, plan_fixed_rank, check_fields},
    {kName, "6", kFieldsWithoutLd, kAnyRankInputs, kOutputs, accepts, plan_any_rank, check_fields},
};

}  // namespace

const Versions kSkipLayerNormVersions = Versions::checked<kVersions>();

}  // namespace sp
