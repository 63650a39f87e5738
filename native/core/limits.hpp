// The most that one plugin can declare. An operator's tables are checked against these as it is
// compiled, and plugin.hpp checks that a plugin with this many fits in SP_PLUGIN_BYTES.
#pragma once

#include <cstdint>

namespace sp {

constexpr int32_t kMaxInputs = 8;
constexpr int32_t kMaxOutputs = 6;
constexpr int32_t kMaxTensors = kMaxInputs + kMaxOutputs;
constexpr int32_t kMaxFields = 12;
constexpr int32_t kMaxWeights = 8;      // among the fields
constexpr int32_t kMaxFieldLength = 4;  // of a field of integers

}  // namespace sp
