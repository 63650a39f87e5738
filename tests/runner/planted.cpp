// Stands in front of libsafe_plugins.so, and adds the fault that PLANTED_FAULT names. Where it can,
// it has the real kernels commit the fault, which shows that they are the code being watched.
#include <dlfcn.h>

#include <cstdlib>
#include <string_view>
#include <thread>

#include "safe_plugins.h"

namespace {

bool is_planted(std::string_view fault) { return fault == std::getenv("PLANTED_FAULT"); }

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

constexpr int kElementBytes = 4;  // the controls' tensors are float32

}  // namespace

sp_status sp_enqueue(const sp_plugin* plugin, const sp_launch* given) {
  const auto enqueue = REAL(sp_enqueue);
  sp_launch launch = *given;
  const void* input = given->inputs[0];
  char* const output = static_cast<char*>(given->outputs[0]);
  void* const late_output = output + kElementBytes;

  if (is_planted("overflow")) launch.outputs = &late_output;
  if (is_planted("overread") && launch.input_count == 1) {
    input = static_cast<const char*>(input) + kElementBytes;
    launch.inputs = &input;
  }
  if (is_planted("undefined")) {
    volatile float huge = 1e30F;
    [[maybe_unused]] volatile auto converted = static_cast<int32_t>(huge);
  }
  std::thread rival;
  if (is_planted("race")) rival = std::thread(enqueue, plugin, &launch);

  const sp_status status = enqueue(plugin, &launch);

  if (rival.joinable()) rival.join();
  if (is_planted("bit")) *output ^= 1;
  if (is_planted("input")) *static_cast<char*>(const_cast<void*>(input)) ^= 1;
  return status;
}

// A field that is dropped leaves a state that restores, but is not the same bytes.
sp_status sp_create(sp_plugin* plugin, size_t plugin_bytes, const char* name, const char* version,
                    const sp_field* fields, int32_t field_count, const sp_recorder* recorder) {
  return REAL(sp_create)(plugin, plugin_bytes, name, version, fields,
                         field_count - is_planted("state"), recorder);
}
