// What an operator's rules.cpp tells the generic life cycle about one version of a plugin.
#pragma once

#include <cstdint>
#include <iterator>
#include <new>
#include <type_traits>

#include "core/arithmetic.hpp"
#include "core/dimension.hpp"
#include "core/fields.hpp"
#include "core/limits.hpp"
#include "core/operators.hpp"
#include "core/report.hpp"
#include "safe_plugins.h"

namespace sp {

struct InputRule {
  const char* name;
  int32_t lowest_rank;
  int32_t highest_rank;
  bool is_optional = false;
};

struct Storage {
  sp_type type;
  sp_format format;
};

struct OutputRule {
  const char* name;
  sp_shape (*shape)(const ShapeScope& scope);
  // Reads only the inputs' types and formats, which have been accepted.
  Storage (*storage)(const Fields& fields, const sp_tensor* inputs);
};

// The usual choices of an output's storage.
template <int32_t kPosition>
Storage like_input(const Fields&, const sp_tensor* inputs) {
  return {inputs[kPosition].type, inputs[kPosition].format};
}

template <sp_type kType>
Storage linear(const Fields&, const sp_tensor*) {
  return {kType, SP_LINEAR};
}

// A call whose fields, ranks, types and formats have passed, with all tensors within the limits.
struct Call {
  const Fields& fields;
  const sp_tensor* inputs;
  int32_t input_count;
  const sp_tensor* outputs;
  const Reporter& reporter;
};

// Room for any operator's problem.
class ProblemStorage {
 public:
  template <class Problem>
  void store(const Problem& problem) {
    static_assert(sizeof(Problem) <= sizeof bytes_ && alignof(Problem) <= alignof(ProblemStorage),
                  "the problem is too large");
    static_assert(std::is_trivially_copyable_v<Problem>);
    new (bytes_) Problem(problem);
  }
  const void* data() const { return bytes_; }

 private:
  alignas(8) unsigned char bytes_[kMaxProblemBytes];
};

struct Rules {
  const char* name;
  const char* version;
  Table<FieldRule> fields;
  Table<InputRule> inputs;
  Table<OutputRule> outputs;
  // Whether inputs[position] has a type and format that can follow those before it.
  bool (*accepts)(const Fields& fields, int32_t position, const sp_tensor* inputs);
  // Checks the remaining rules, and describes the call for the kernels.
  sp_status (*plan)(const Call& call, ProblemStorage& problem);
  // For rules between fields, if there are any.
  sp_status (*check_fields)(const Fields& fields, const Reporter& reporter) = nullptr;
#ifdef SP_GENERATED
  // For rules on the inputs, their types and formats included, before any output is derived.
  sp_status (*check_inputs)(const Call& call) = nullptr;
  // Takes the place of `accepts`. It also knows the number of inputs, and can ignore formats.
  bool (*accepts_input)(const Call& call, int32_t position, bool with_formats) = nullptr;
  // These rules, or a copy without the last outputs, if the fields leave those out.
  const Rules& (*with_outputs_for)(const Rules& rules, const Fields& fields) = nullptr;
#endif
};

// An operator's versions. The only way to make one checks them, since the life cycle keeps tensors
// and fields in arrays of a fixed size.
class Versions {
 public:
  template <const auto& kRules, size_t kIndex = 0>
  static constexpr Versions checked() {
    if constexpr (kIndex == std::size(kRules)) {
      return Versions(kRules);
    } else {
      constexpr Rules kOne = kRules[kIndex];
      static_assert(kOne.inputs.size() <= kMaxInputs, "more inputs than kMaxInputs");
      static_assert(kOne.outputs.size() <= kMaxOutputs, "more outputs than kMaxOutputs");
      static_assert(kOne.fields.size() <= kMaxFields, "more fields than kMaxFields");
      static_assert(weight_count(kOne) <= kMaxWeights, "more weights than kMaxWeights");
      static_assert(longest_field(kOne) <= kMaxFieldLength,
                    "a field is longer than kMaxFieldLength");
      static_assert(has_valid_ranks(kOne), "a rank is not 0 to SP_MAX_RANK");
      static_assert(kOne.outputs.size() > 0, "a plugin needs an output");
      static_assert(has_required_inputs_first(kOne), "required inputs must come first");
      return checked<kRules, kIndex + 1>();
    }
  }

  constexpr Table<Rules> table() const { return table_; }

 private:
  constexpr explicit Versions(Table<Rules> table) : table_(table) {}

  static constexpr int32_t weight_count(const Rules& rules) {
    int32_t count = 0;
    for (const FieldRule& field : rules.fields) count += field.kind == FieldKind::weights;
    return count;
  }

  static constexpr int32_t longest_field(const Rules& rules) {
    int32_t length = 0;
    for (const FieldRule& field : rules.fields) {
      length = max(length, max(field.length, field.other_length));
    }
    return length;
  }

  static constexpr bool has_valid_ranks(const Rules& rules) {
    for (const InputRule& input : rules.inputs) {
      if (input.lowest_rank < 0 || input.highest_rank > SP_MAX_RANK) return false;
    }
    return true;
  }

  static constexpr bool has_required_inputs_first(const Rules& rules) {
    for (int32_t index = 1; index < rules.inputs.size(); ++index) {
      if (rules.inputs[index - 1].is_optional && !rules.inputs[index].is_optional) return false;
    }
    return rules.inputs.size() > 0 && !rules.inputs[0].is_optional;
  }

  Table<Rules> table_;
};

#define SP_DECLARE_VERSIONS(Problem) extern const Versions k##Problem##Versions;
SP_FOR_EACH_OPERATOR(SP_DECLARE_VERSIONS)
#undef SP_DECLARE_VERSIONS

}  // namespace sp
