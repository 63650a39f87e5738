// Checks a launch's buffers against the configuration, and hands them to the kernel.
#include "core/float_environment.hpp"
#include "core/plugin.hpp"
#include "core/pointers.hpp"
#include "core/tensor.hpp"

namespace sp {
namespace {

struct BufferSize {
  int64_t bytes;
  int64_t alignment;
};

// Collects buffers, refusing those that are null, misaligned or overlap one that is written.
class BufferList {
 public:
  explicit BufferList(const Reporter& reporter) : reporter_(reporter) {}

  // All buffers that are written come before any that is read.
  sp_status add_written(const char* name, const void* data, BufferSize size) {
    SP_RETURN_IF_REFUSED(add_read(name, data, size));
    written_[written_count_++] = {name, reinterpret_cast<uintptr_t>(data),
                                  static_cast<uintptr_t>(size.bytes)};
    return SP_OK;
  }

  sp_status add_read(const char* name, const void* data, BufferSize size) const {
    if (size.bytes == 0) return SP_OK;
    if (data == nullptr) return reporter_.refuse(SP_BAD_ARGUMENT, name, " is null");
    if (!is_aligned(data, static_cast<size_t>(size.alignment))) {
      return reporter_.refuse(SP_BAD_ARGUMENT, name, " is not aligned to ", size.alignment,
                              " bytes");
    }
    const auto start = reinterpret_cast<uintptr_t>(data);
    for (int index = 0; index < written_count_; ++index) {
      const Written& other = written_[index];
      // The differences wrap, so each is small only if one buffer starts inside the other.
      if (other.bytes > 0 && (start - other.start < other.bytes ||
                              other.start - start < static_cast<uintptr_t>(size.bytes))) {
        return reporter_.refuse(SP_BAD_ARGUMENT, name, " overlaps ", other.name);
      }
    }
    return SP_OK;
  }

 private:
  struct Written {
    const char* name;
    uintptr_t start;
    uintptr_t bytes;
  };
  const Reporter& reporter_;
  Written written_[kMaxOutputs + 2];  // the outputs, the workspace and the fault word
  int written_count_ = 0;
};

sp_status check_lists(const sp_plugin& plugin, const sp_launch& launch) {
  const int32_t input_count = plugin.configuration.input_count;
  const int32_t weight_count = plugin.configuration.weight_count;
  const int32_t output_count = plugin.rules->outputs.size();
  if (launch.input_count != input_count || launch.weight_count != weight_count ||
      launch.output_count != output_count) {
    return plugin.reporter.refuse(SP_BAD_ARGUMENT, "the launch needs ", input_count, " inputs, ",
                                  weight_count, " weights and ", output_count, " outputs");
  }
  if (!is_valid_pointer(launch.inputs, input_count) ||
      !is_valid_pointer(launch.weights, weight_count) || !is_valid_pointer(launch.outputs)) {
    return plugin.reporter.refuse(SP_BAD_ARGUMENT, "a list of pointers is null or misaligned");
  }
  if (launch.parallel_for != nullptr &&
      (!is_valid_pointer(launch.parallel_for) || launch.parallel_for->run == nullptr)) {
    return plugin.reporter.refuse(SP_BAD_ARGUMENT, "parallel_for is misaligned or incomplete");
  }
  return SP_OK;
}

sp_status bind_buffers(const sp_plugin& plugin, const sp_launch& given, Launch& bound) {
  const Configuration& configuration = plugin.configuration;
  if (given.workspace_bytes < static_cast<size_t>(configuration.workspace_bytes)) {
    return plugin.reporter.refuse(SP_BAD_ARGUMENT, "the workspace needs ",
                                  configuration.workspace_bytes, " bytes");
  }
  const Rules& rules = *plugin.rules;
  const auto size_at = [&](int32_t position) {
    return BufferSize{configuration.tensor_bytes[position], configuration.element_bytes[position]};
  };
  bound = {{},
           {},
           {},
           given.workspace,
           {given.fault_word, false},
           given.stream,
           given.parallel_for,
           configuration.threads,
           configuration.tactic};

  BufferList buffers(plugin.reporter);
  for (int32_t index = 0; index < given.output_count; ++index) {
    bound.outputs[index] = given.outputs[index];
    SP_RETURN_IF_REFUSED(buffers.add_written(rules.outputs[index].name, bound.outputs[index],
                                             size_at(given.input_count + index)));
  }
  SP_RETURN_IF_REFUSED(buffers.add_written(
      "the workspace", bound.workspace, {configuration.workspace_bytes, SP_WORKSPACE_ALIGNMENT}));
  SP_RETURN_IF_REFUSED(buffers.add_written("the fault word", given.fault_word,
                                           {sizeof(uint32_t), alignof(uint32_t)}));
  for (int32_t index = 0; index < given.input_count; ++index) {
    bound.inputs[index] = given.inputs[index];
    SP_RETURN_IF_REFUSED(
        buffers.add_read(rules.inputs[index].name, bound.inputs[index], size_at(index)));
  }
  for (int32_t index = 0, slot = 0, next = 0; next < given.weight_count; ++index) {
    if (rules.fields[index].kind != FieldKind::weights) continue;
    const Field& field = plugin.fields[index];
    const void*& weight = bound.weights[slot++];
    if (!field.is_given) continue;
    weight = given.weights[next++];
    const int64_t bytes = element_bytes(field.type);
    SP_RETURN_IF_REFUSED(
        buffers.add_read(rules.fields[index].name, weight, {field.length * bytes, bytes}));
  }
  return SP_OK;
}

sp_status enqueue(const sp_plugin* plugin, const sp_launch* launch, bool takes_runtime_errors) {
  SP_RETURN_IF_REFUSED(check_configured(plugin));
  if (!is_valid_pointer(launch)) {
    return plugin->reporter.refuse(SP_BAD_ARGUMENT, "the launch is null or misaligned");
  }
  SP_RETURN_IF_REFUSED(check_lists(*plugin, *launch));
  Launch bound;
  SP_RETURN_IF_REFUSED(bind_buffers(*plugin, *launch, bound));
  bound.fault_word.takes_runtime_errors = takes_runtime_errors;

  const Configuration& configuration = plugin->configuration;
  if (!configuration.has_work) return SP_OK;
  const DefaultFloatEnvironment environment;
  const Kernel& kernel = configuration.backend->kernels[plugin->kernel];
  if (const DeviceError error = kernel.run(configuration.problem.data(), bound)) {
    return plugin->reporter.refuse(SP_DEVICE_ERROR, error);
  }
  return SP_OK;
}

}  // namespace
}  // namespace sp

sp_status sp_enqueue(const sp_plugin* plugin, const sp_launch* launch) {
  return sp::enqueue(plugin, launch, false);
}

sp_status sp_enqueue_with_runtime_errors(const sp_plugin* plugin, const sp_launch* launch) {
  return sp::enqueue(plugin, launch, true);
}
