// What an operator's rules.cpp tells the generic life cycle about one version of a plugin.
#pragma once

#include <cstdint>
#include <new>
#include <type_traits>

#include "core/dimension.hpp"
#include "core/fields.hpp"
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

// A call whose fields, ranks, types and formats have passed, with all tensors within the limits.
struct Call {
  const Fields& fields;
  const sp_tensor* inputs;
  int32_t input_count;
  const sp_tensor& output;
  const Reporter& reporter;
};

// Room for any operator's problem.
class ProblemStorage {
 public:
  template <class Problem>
  void store(const Problem& problem) {
    static_assert(sizeof(Problem) <= sizeof bytes_ && std::is_trivially_copyable_v<Problem>);
    new (bytes_) Problem(problem);
  }
  const void* data() const { return bytes_; }

 private:
  alignas(8) unsigned char bytes_[192];
};

// The one output has the type and format of the first input.
struct Rules {
  const char* name;
  const char* version;
  Table<FieldRule> fields;
  Table<InputRule> inputs;
  // Whether inputs[position] has a type and format that can follow those before it.
  bool (*accepts)(const Fields& fields, int32_t position, const sp_tensor* inputs);
  sp_shape (*output_shape)(const ShapeScope& scope);
  // Checks the remaining rules, and describes the call for the kernels.
  sp_status (*plan)(const Call& call, ProblemStorage& problem);
  // For rules between fields, if there are any.
  sp_status (*check_fields)(const Fields& fields, const Reporter& reporter) = nullptr;
};

#define SP_DECLARE_VERSIONS(Problem) extern const Table<Rules> k##Problem##Versions;
SP_FOR_EACH_OPERATOR(SP_DECLARE_VERSIONS)
#undef SP_DECLARE_VERSIONS

}  // namespace sp
