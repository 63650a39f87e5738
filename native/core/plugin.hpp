// The state of one plugin, as it lies in the caller's memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backend.hpp"
#include "core/fields.hpp"
#include "core/registry.hpp"
#include "core/report.hpp"
#include "core/rules.hpp"
#include "safe_plugins.h"

namespace sp {

// An sp_tensor within the limits, in under half the bytes.
struct CompactTensor {
  int32_t extents[SP_MAX_RANK];
  uint8_t rank;
  uint8_t type;
  uint8_t format;
};

struct Configuration {
  const sp_backend* backend;  // null until sp_configure succeeds
  int32_t threads;
  int32_t tactic;
  int32_t input_count;
  int32_t weight_count;               // of those that were given
  int64_t tensor_bytes[kMaxTensors];  // of the inputs, then of the outputs
  uint8_t element_bytes[kMaxTensors];
  bool has_work;  // whether any output has elements
  CompactTensor outputs[kMaxOutputs];
  int64_t workspace_bytes;
  ProblemStorage problem;
};

// Marks the memory as holding no plugin, so that nothing stale survives a failed creation.
sp_status reset_plugin(sp_plugin* plugin, size_t bytes, const Reporter& reporter);

// The first check of every entry point that takes a plugin.
sp_status check_created(const sp_plugin* plugin);
sp_status check_configured(const sp_plugin* plugin);

// For the time before there is a plugin to speak for.
Reporter anonymous_reporter(const sp_recorder* recorder);

}  // namespace sp

struct sp_plugin {
  uint64_t signature;
  const sp::Rules* rules;
  sp::Operator kernel;
  sp::Reporter reporter;
  sp::Fields fields;
  sp::Configuration configuration;
};

static_assert(sizeof(sp_plugin) <= SP_PLUGIN_BYTES && alignof(sp_plugin) == SP_PLUGIN_ALIGNMENT);
