// Applies a generated table of checks at each step of the life cycle.
#pragma once

#include "core/rules.hpp"
#include "scaffold/fields.hpp"
#include "scaffold/problem.hpp"
#include "scaffold/scope.hpp"

namespace sp::formula {

// What a check reads, besides the fields. A table is in this order.
enum class Stage { fields, types, formats, inputs, outputs };

struct Check {
  Stage stage;
  int32_t tensor;  // the last input whose type or format it reads, or the output that it checks
  Value (*condition)(Scope& scope);
  const char* message;
};

sp_status check_fields(Table<Check> checks, const Fields& fields, const Reporter& reporter);
sp_status check_inputs(Table<Check> checks, const Call& call);
sp_status plan(Table<Check> checks, int32_t output_count, const Call& call,
               ProblemStorage& storage);
bool accepts(Table<Check> checks, const Call& call, int32_t position, bool with_formats);

template <const auto& kChecks, const auto& kOutputs, int32_t kOutputCount>
constexpr Rules make_rules(const char* name, const char* version, Table<FieldRule> field_rules,
                           Table<InputRule> inputs,
                           decltype(Rules::with_outputs_for) with_outputs_for) {
  Rules rules{name, version, field_rules, inputs, {kOutputs, kOutputCount}, nullptr, nullptr};
  rules.with_outputs_for = with_outputs_for;
  rules.plan = [](const Call& call, ProblemStorage& storage) {
    return plan(kChecks, kOutputCount, call, storage);
  };
  rules.check_fields = [](const Fields& fields, const Reporter& reporter) {
    return check_fields(kChecks, fields, reporter);
  };
  rules.check_inputs = [](const Call& call) { return check_inputs(kChecks, call); };
  rules.accepts_input = [](const Call& call, int32_t position, bool with_formats) {
    return accepts(kChecks, call, position, with_formats);
  };
  return rules;
}

}  // namespace sp::formula
