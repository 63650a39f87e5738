/* Tests the status and the fault word of each call. The first call has too little workspace, and
 * the second a bad box. */
#include <stdio.h>

#include "safe_plugins.h"

static void report(void* context, sp_status status, const char* message) { puts(message); }

static _Alignas(SP_PLUGIN_ALIGNMENT) unsigned char memory[SP_PLUGIN_BYTES];
static _Alignas(SP_WORKSPACE_ALIGNMENT) unsigned char workspace[16 << 20];

int main(void) {
  sp_plugin* plugin = (sp_plugin*)memory;
  const sp_recorder recorder = {NULL, report};
  const int32_t bins[] = {1, 1};
  const float scale = 1;
  const sp_field fields[] = {{"size", bins, SP_INT32, 2}, {"scale", &scale, SP_FLOAT32, 1}};
  const sp_tensor tensors[] = {{{4, {1, 1, 2, 2}}, SP_FLOAT32, SP_LINEAR},
                               {{2, {2, 5}}, SP_FLOAT32, SP_LINEAR}};
  if (sp_create(plugin, sizeof memory, "ROI_Pool", "1", fields, 2, &recorder) != SP_OK ||
      sp_configure(plugin, tensors, 2, sp_cpu_backend(0), 1) != SP_OK) {
    return 1;
  }

  const float map[] = {1, 2, 3, 4}, boxes[] = {0, 0, 0, 1, 1, /* no image 7: */ 7, 0, 0, 1, 1};
  float y[] = {-1, -1};
  uint32_t faults;
  sp_launch launch = {.inputs = (const void*[]){map, boxes},
                      .input_count = 2,
                      .outputs = (void*[]){y},
                      .output_count = 1,
                      .workspace = workspace,
                      .fault_word = &faults};
  for (int call = 0; call < 2; ++call) {
    launch.workspace_bytes = call == 0 ? 0 : sizeof workspace;
    faults = 0;
    const sp_status status = sp_enqueue(plugin, &launch);
    const char* verdict = status == SP_OK && faults == 0 ? "use" : "discard";
    printf("status %d, faults %u: %s %g %g\n", status, faults, verdict, y[0], y[1]);
  }
}
