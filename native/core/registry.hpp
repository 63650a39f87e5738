// Finds plugins among the operators' versions.
#pragma once

#include "core/operators.hpp"
#include "core/rules.hpp"

namespace sp {

struct RegistryEntry {
  const Rules* rules;  // null if there is no such plugin
  Operator kernel;
};

RegistryEntry find_plugin(const char* name, const char* version);

}  // namespace sp
