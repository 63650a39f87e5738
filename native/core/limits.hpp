// The most that one plugin can declare. An operator's tables are checked against these as it is
// compiled, and plugin.hpp checks that a plugin with this many fits in SP_PLUGIN_BYTES.
#pragma once

#include <cstdint>

#ifdef SP_GENERATED
#include "generated/limits.hpp"  // a user's plugin has the limits that its spec needs
#else
namespace sp {

constexpr int32_t kMaxInputs = 8;
constexpr int32_t kMaxOutputs = 6;
constexpr int32_t kMaxTensors = kMaxInputs + kMaxOutputs;
constexpr int32_t kMaxFields = 12;
constexpr int32_t kMaxWeights = 8;      // among the fields
constexpr int32_t kMaxFieldLength = 4;  // of a field of integers
constexpr int32_t kMaxProblemBytes = 192;
constexpr int32_t kMaxStateBytes = 4096;
constexpr int32_t kMaxMessageLength = 255;

// Part of each signature, so that libraries of different plugins refuse each other's objects.
constexpr uint64_t kLibraryHash = 0;

}  // namespace sp
#endif
