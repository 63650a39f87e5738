#include "tensorrt/standard/platform.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace sp::tensorrt::platform {

void* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) throw std::runtime_error("no NVIDIA driver (libcuda.so.1) was found");
  void* const function = dlsym(driver, name);
  if (function == nullptr) throw std::runtime_error(std::string("the NVIDIA driver lacks ") + name);
  return function;
}

}  // namespace sp::tensorrt::platform
