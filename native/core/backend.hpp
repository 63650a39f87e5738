// What the life cycle knows of a back end.
#pragma once

#include <cstdint>

#include "core/operators.hpp"
#include "safe_plugins.h"

namespace sp {

constexpr int32_t kMaxInputs = 3;
constexpr int32_t kMaxWeights = 3;

// A checked sp_launch, whose output is not empty. Absent inputs and weights are null.
struct Launch {
  const void* inputs[kMaxInputs];
  const void* weights[kMaxWeights];
  void* output;
  void* workspace;
  uint32_t* fault_word;
  void* stream;
  const sp_parallel_for* parallel_for;  // may be null
  int32_t threads;                      // as given to workspace_bytes
};

// Null, or the device's reason for refusing a launch.
using DeviceError = const char*;

struct Kernel {
  int64_t (*workspace_bytes)(const void* problem, int32_t threads);
  DeviceError (*run)(const void* problem, const Launch& launch);
};

// Back ends may live in other libraries. Raise this when Launch, Kernel or any problem changes, so
// that libraries of different releases refuse each other.
constexpr uint64_t kBackendSignature = 0x5350'4241'434B'0001;

}  // namespace sp

struct sp_backend {
  uint64_t signature;
  const char* name;
  sp_device device;
  sp::Kernel kernels[sp::kOperatorCount];
};
