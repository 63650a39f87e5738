/* Pools a 4x4 map through the C interface, with all memory on the stack. */
#include <stdio.h>

#include "safe_plugins.h"

static void report(void* context, sp_status status, const char* message) {
  fprintf((FILE*)context, "refused with status %d: %s\n", status, message);
}

int main(void) {
  const sp_recorder recorder = {stderr, report};
  const int32_t two[] = {2, 2};
  const int32_t none[] = {0, 0};
  const sp_field fields[] = {{"kernel_shape", two, SP_INT32, 2},
                             {"strides", two, SP_INT32, 2},
                             {"pads", none, SP_INT32, 2}};
  const sp_tensor map = {{4, {1, 1, 4, 4}}, SP_FLOAT32, SP_LINEAR};

  _Alignas(SP_PLUGIN_ALIGNMENT) unsigned char memory[SP_PLUGIN_BYTES];
  sp_plugin* plugin = (sp_plugin*)memory;
  if (sp_create(plugin, sizeof memory, "MaxPoolPlugin", "1", fields, 3, &recorder) != SP_OK ||
      sp_configure(plugin, &map, 1, sp_cpu_backend(0), 1) != SP_OK) {
    return 1;
  }

  const float x[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  float y[4];
  const void* inputs[] = {x};
  void* outputs[] = {y};
  /* sp_workspace_size tells the need, and sp_enqueue refuses less. */
  _Alignas(SP_WORKSPACE_ALIGNMENT) unsigned char workspace[1 << 18];
  uint32_t faults = 0;
  const sp_launch launch = {.inputs = inputs,
                            .input_count = 1,
                            .outputs = outputs,
                            .output_count = 1,
                            .workspace = workspace,
                            .workspace_bytes = sizeof workspace,
                            .fault_word = &faults};
  if (sp_enqueue(plugin, &launch) != SP_OK) return 1;
  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
  return 0;
}
