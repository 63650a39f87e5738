#pragma once

#include <cstdint>

#include "safe_plugins.h"

namespace sp {

// inputs: a, b, c and the keys. outputs: (a + b) + c, and keys + offset.
struct AddAndShift {
  sp_type type;  // of a, b and the sum
  int32_t offset;
  int64_t elements;
  int64_t keys;
};

}  // namespace sp
