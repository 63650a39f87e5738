// In the place of build_plugin.cpp, for the library that goes into the vehicle. It does no I/O.
#include <new>

#include "tensorrt/safe/runtime_plugin.hpp"

namespace sp::tensorrt::safe {

const bool kCanBuild = false;
const sp_recorder kDefaultRecorder{};

RuntimePlugin* new_plugin(const Identity& identity, const sp_recorder& recorder) {
  return new (std::nothrow) RuntimePlugin(identity, recorder);
}

}  // namespace sp::tensorrt::safe
