// Functions that are answered by their family. ../../_stand_in.py assigns each name that a library
// uses to one of these, and the link gives it a stub that passes on its first arguments.
#include <map>

#include "log.hpp"

namespace stand_in {
namespace {

struct HandleStreams : std::map<void*, Stream> {};  // of cuBLAS's and cuDNN's handles

std::string number(void* handle) { return std::to_string(reinterpret_cast<intptr_t>(handle)); }

}  // namespace

#define FAMILY(family) extern "C" int sp_##family(const char* name, void* first, void* second)

FAMILY(succeeds) { return kSuccess; }

FAMILY(is_unanswered) {
  const Entered entered;
  log("unanswered", name);
  return kNotSupported;
}

FAMILY(waits) {
  const Entered entered;
  log("wait", name);
  return kSuccess;
}

// A descriptor or an event, which holds no device memory. Handles are never used twice.
FAMILY(describes) {
  static intptr_t last = 0x1000;
  const Entered entered;
  log("query", name);
  *static_cast<intptr_t*>(first) = last += 0x10;
  return kSuccess;
}

// A stream, a module or a library's handle.
FAMILY(creates) {
  const Entered entered;
  log("allocation", name);
  return sp_describes(name, first, second);
}

FAMILY(records_event) {
  const Entered entered;
  log("record", name, second, number(first));
  return kSuccess;
}

FAMILY(awaits_event) {
  const Entered entered;
  log("await", name, first, number(second));
  return kSuccess;
}

FAMILY(sets_stream) {
  const Entered entered;
  the<HandleStreams>()[first] = second;
  return kSuccess;
}

FAMILY(gets_stream) {
  const Entered entered;
  *static_cast<Stream*>(second) = the<HandleStreams>()[first];
  return kSuccess;
}

FAMILY(gets_mode) {
  *static_cast<int*>(second) = 0;
  return kSuccess;
}

FAMILY(works_on_handle) {
  const Entered entered;
  log("work", name, the<HandleStreams>()[first]);
  return kSuccess;
}

}  // namespace stand_in
