// Where the adapter finds CUDA's driver.
#pragma once

namespace sp::tensorrt::platform {

// Throws if there is no driver. It is not linked, so that engines can be built without one.
void* driver_function(const char* name);

}  // namespace sp::tensorrt::platform
