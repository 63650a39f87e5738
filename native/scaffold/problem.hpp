// What configuration leaves for the kernels of a generated plugin: the whole validated call.
#pragma once

#include <cstdint>

#include "core/fields.hpp"
#include "safe_plugins.h"

namespace sp {

struct Problem {
  int32_t input_count;
  int32_t output_count;
  sp_tensor inputs[kMaxInputs];
  sp_tensor outputs[kMaxOutputs];
  Fields fields;
};

}  // namespace sp
