// What the life cycle knows of a back end.
#pragma once

#include <cstdint>

#include "core/faults.hpp"
#include "core/limits.hpp"
#include "core/operators.hpp"
#include "safe_plugins.h"

namespace sp {

#define SP_NUMBER_OPERATOR(Problem) k##Problem,
enum Operator : int { SP_FOR_EACH_OPERATOR(SP_NUMBER_OPERATOR) kOperatorCount };
#undef SP_NUMBER_OPERATOR

// A checked sp_launch. At least one output has elements; a tensor without any may be null.
// Each list is in the order of the operator's table, with null for what is absent.
struct Launch {
  const void* inputs[kMaxInputs];
  const void* weights[kMaxWeights];
  void* outputs[kMaxOutputs];
  void* workspace;
  FaultWord fault_word;
  void* stream;
  const sp_parallel_for* parallel_for;  // may be null
  int32_t threads;                      // as given to workspace_bytes
  int32_t tactic;                       // 0 to the kernel's count
};

// Null, or the device's reason for refusing a launch.
using DeviceError = const char*;

struct Kernel {
  int64_t (*workspace_bytes)(const void* problem, int32_t threads);
  DeviceError (*run)(const void* problem, const Launch& launch);
  int32_t (*tactic_count)() = nullptr;  // null if it offers none
};

// Back ends may live in other libraries. Raise this when Launch, Kernel or any problem changes, so
// that libraries of different releases refuse each other.
constexpr uint64_t kBackendSignature =
    (0x5350'4241'434B'0004 + (uint64_t{kOperatorCount} << 8)) ^ kLibraryHash;

}  // namespace sp

struct sp_backend {
  uint64_t signature;
  const char* name;
  sp_device device;
  sp::Kernel kernels[sp::kOperatorCount];
};
