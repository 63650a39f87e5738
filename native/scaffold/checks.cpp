#include "scaffold/checks.hpp"

#include <algorithm>

namespace sp::formula {
namespace {

sp_status apply(const Check& check, const Call& call) {
  Scope scope(call.fields, call.inputs, call.input_count, call.outputs);
  const Value value = check.condition(scope);
  if (value.holds()) return SP_OK;
  const sp_status status = check.stage == Stage::fields ? SP_BAD_FIELD : SP_BAD_TENSOR;
  const char* const remark = value.fails() ? "" : " (The rule overflows or has no value here.)";
  return call.reporter.refuse(status, check.message, remark);
}

}  // namespace

sp_status check_fields(Table<Check> checks, const Fields& fields, const Reporter& reporter) {
  for (const Check& check : checks) {
    if (check.stage != Stage::fields) break;
    SP_RETURN_IF_REFUSED(apply(check, {fields, nullptr, 0, nullptr, reporter}));
  }
  return SP_OK;
}

sp_status check_inputs(Table<Check> checks, const Call& call) {
  for (const Check& check : checks) {
    if (check.stage == Stage::fields || check.stage == Stage::outputs) continue;
    SP_RETURN_IF_REFUSED(apply(check, call));
  }
  return SP_OK;
}

sp_status plan(Table<Check> checks, int32_t output_count, const Call& call,
               ProblemStorage& storage) {
  for (const Check& check : checks) {
    if (check.stage != Stage::outputs || check.tensor >= output_count) continue;
    SP_RETURN_IF_REFUSED(apply(check, call));
  }
  Problem problem{};
  problem.input_count = call.input_count;
  problem.output_count = output_count;
  std::copy_n(call.inputs, call.input_count, problem.inputs);
  std::copy_n(call.outputs, output_count, problem.outputs);
  std::copy_n(call.fields, kMaxFields, problem.fields);
  storage.store(problem);
  return SP_OK;
}

bool accepts(Table<Check> checks, const Call& call, int32_t position, bool with_formats) {
  return std::all_of(checks.begin(), checks.end(), [&](const Check& check) {
    const bool applies =
        check.stage == Stage::types || (check.stage == Stage::formats && with_formats);
    if (!applies || min(check.tensor, call.input_count - 1) != position) return true;
    Scope scope(call.fields, call.inputs, call.input_count);
    return check.condition(scope).holds();
  });
}

}  // namespace sp::formula
