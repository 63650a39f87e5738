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
    integer("type_id", SP_FLOAT32, SP_BFLOAT16),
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

constexpr FieldRule kEpsilonRule = real("epsilon", 0, kLargestFinite);
constexpr FieldRule kSumFields[] = {weights("gamma"), weights("beta"), weights("bias").optional(),
                                    kEpsilonRule};
constexpr FieldRule kRmsFields[] = {weights("gamma"), weights("bias").optional(), kEpsilonRule};

constexpr InputRule kFixedRankInputs[] = {{"input", 5, 5}, {"skip", 5, 5}};
constexpr InputRule kAnyRankInputs[] = {{"input", 1, SP_MAX_RANK}, {"skip", 1, SP_MAX_RANK}};

template <const auto& kTable>
const Field& named(const Fields& fields, const char* name) {
  return fields[find_field(kTable, name)];
}

template <const auto& kTable>
sp_status check_weights(const Fields& fields, const Reporter& reporter) {
  const Field& gamma = named<kTable>(fields, "gamma");
  for (const FieldRule& rule : kTable) {
    const Field& field = fields[&rule - kTable];
    if (rule.kind != FieldKind::weights || !field.is_given) continue;
    if (field.length != gamma.length || field.type != gamma.type) {
      return reporter.refuse(SP_BAD_FIELD, rule.name, " must have gamma's type and its ",
                             gamma.length, " elements");
    }
  }
  return SP_OK;
}

bool is_float(sp_type type) {
  return type == SP_FLOAT32 || type == SP_FLOAT16 || type == SP_BFLOAT16;
}

sp_status check_fields(const Fields& fields, const Reporter& reporter) {
  SP_RETURN_IF_REFUSED(check_weights<kFields>(fields, reporter));
  const Field& gamma = fields[kGamma];
  if (const sp_type type = fields[kTypeId].integer(); !is_float(type) && type != SP_INT8) {
    return reporter.refuse(SP_BAD_FIELD, "type_id holds ", type, ", but must be 0, 1, 2 or 7");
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

bool accepts_floats(const Fields&, int32_t position, const sp_tensor* inputs) {
  if (position == 1) return same_storage(inputs[1], inputs[0]);
  return is_float(inputs[0].type) && inputs[0].format == SP_LINEAR;
}

sp_shape output_shape(const ShapeScope& scope) { return scope.inputs[0]; }

constexpr OutputRule kWithSum[] = {{"output", output_shape, like_input<0>},
                                   {"sum", output_shape, like_input<0>}};
constexpr Table<OutputRule> kWithoutSum = {kWithSum, 1};

// Whether `axis` has the hidden size and only ones follow it.
bool holds_rows(const sp_shape& shape, int32_t axis, int64_t hidden) {
  if (axis < 0 || shape.extents[axis] != hidden) return false;
  for (int32_t later = axis + 1; later < shape.rank; ++later) {
    if (shape.extents[later] != 1) return false;
  }
  return true;
}

sp_status refuse_rows(const Call& call, int64_t hidden) {
  return call.reporter.refuse(SP_BAD_TENSOR, "input is ", call.inputs[0].shape,
                              ", which does not end in rows of gamma's ", hidden, " elements");
}

int32_t row_axis(const sp_tensor& input, int64_t hidden) {
  // A vectorised format blocks the third axis from the end, so the rows must lie along it.
  if (input.format != SP_LINEAR) return input.shape.rank - 3;
  int32_t axis = input.shape.rank - 1;
  while (axis > 0 && input.shape.extents[axis] == 1 && hidden != 1) --axis;
  return axis;
}

// Fills in all but the scales and has_sum.
template <const auto& kTable>
sp_status describe(const Call& call, SkipLayerNorm& problem) {
  const sp_tensor& input = call.inputs[0];
  const Field& gamma = named<kTable>(call.fields, "gamma");
  const int64_t hidden = gamma.length;
  if (!same_shape(call.inputs[1].shape, input.shape)) {
    return call.reporter.refuse(SP_BAD_TENSOR, "skip is ", call.inputs[1].shape, ", but input is ",
                                input.shape);
  }
  if (!holds_rows(input.shape, row_axis(input, hidden), hidden)) return refuse_rows(call, hidden);
  const int64_t pitch = input.format == SP_LINEAR ? hidden : layout_of(input).padded_channels();
  problem.type = input.type;
  problem.weight_type = gamma.type;
  problem.rows = byte_size(input) / element_bytes(input.type) / pitch;
  problem.hidden = hidden;
  problem.row_pitch = pitch;
  problem.is_rms = find_field(kTable, "beta") < 0;
  problem.has_bias = named<kTable>(call.fields, "bias").is_given;
  problem.epsilon = named<kTable>(call.fields, "epsilon").real;
  return SP_OK;
}

sp_status plan_any_rank(const Call& call, ProblemStorage& storage) {
  SkipLayerNorm problem{};
  SP_RETURN_IF_REFUSED(describe<kFields>(call, problem));
  problem.input_scale = call.fields[kInputScale].real;
  problem.skip_scale = call.fields[kSkipScale].real;
  problem.inverse_output_scale = 1 / call.fields[kOutputScale].real;
  storage.store(problem);
  return SP_OK;
}

sp_status plan_fixed_rank(const Call& call, ProblemStorage& storage) {
  const int64_t hidden = call.fields[kGamma].length;
  if (!holds_rows(call.inputs[0].shape, 2, hidden)) return refuse_rows(call, hidden);
  return plan_any_rank(call, storage);
}

template <const auto& kTable, bool kHasSum>
sp_status plan_floats(const Call& call, ProblemStorage& storage) {
  SkipLayerNorm problem{};
  SP_RETURN_IF_REFUSED(describe<kTable>(call, problem));
  problem.has_sum = kHasSum;
  storage.store(problem);
  return SP_OK;
}

template <const auto& kTable, bool kHasSum>
constexpr Rules float_norm(const char* name) {
  return {name,
          "1",
          kTable,
          kAnyRankInputs,
          kHasSum ? kWithSum : kWithoutSum,
          accepts_floats,
          plan_floats<kTable, kHasSum>,
          check_weights<kTable>};
}

constexpr const char* kName = "CustomSkipLayerNormPluginDynamic";
constexpr Rules kVersions[] = {
    {kName, "5", kFields, kFixedRankInputs, kWithoutSum, accepts, plan_fixed_rank, check_fields},
    {kName, "6", kFieldsWithoutLd, kAnyRankInputs, kWithoutSum, accepts, plan_any_rank,
     check_fields},
    float_norm<kSumFields, true>("SkipLayerNormWithSum"),
    float_norm<kRmsFields, false>("SkipRMSNorm"),
    float_norm<kRmsFields, true>("SkipRMSNormWithSum"),
};

}  // namespace

const Versions kSkipLayerNormVersions = Versions::checked<kVersions>();

}  // namespace sp
