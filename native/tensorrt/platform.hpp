// Where the adapter finds the kernels and CUDA's driver. The tests replace platform.cpp.
#pragma once

#include "safe_plugins.h"

namespace sp::tensorrt::platform {

const sp_backend* backend();

// Throws if there is no driver. It is not linked, so that engines can be built without one.
void* driver_function(const char* name);

}  // namespace sp::tensorrt::platform
