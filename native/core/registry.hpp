// Finds plugins among the operators' versions.
#pragma once

#include "core/backend.hpp"
#include "core/rules.hpp"

namespace sp {

struct RegistryEntry {
  const Rules* rules;  // null if there is no such plugin
  Operator kernel;
};

RegistryEntry find_plugin(const char* name, const char* version);

}  // namespace sp
