// In the place of the adapter's platform.cpp: the CPU kernels, and simulated_cuda.cpp for a driver.
#include <dlfcn.h>

#include "tensorrt/platform.hpp"

namespace sp::tensorrt::platform {

const sp_backend* backend() { return sp_cpu_backend(0); }

void* driver_function(const char* name) { return dlsym(dlopen(SIMULATED_CUDA, RTLD_NOW), name); }

}  // namespace sp::tensorrt::platform
