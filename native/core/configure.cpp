// From a plugin's inputs to its outputs: the queries, and configuration, which applies them all.
#include <algorithm>

#include "core/float_environment.hpp"
#include "core/plugin.hpp"
#include "core/pointers.hpp"
#include "core/tensor.hpp"

namespace sp {
namespace {

template <class Input>
sp_status check_input_list(const sp_plugin& plugin, const Input* inputs, int32_t count) {
  const Table<InputRule> rules = plugin.rules->inputs;
  if (!is_valid_pointer(inputs, count)) {
    return plugin.reporter.refuse(SP_BAD_ARGUMENT,
                                  "the inputs are null, misaligned or of negative count");
  }
  if (count > rules.size()) {
    return plugin.reporter.refuse(SP_BAD_TENSOR, count, " inputs are more than ", rules.size());
  }
  if (count < rules.size() && !rules[count].is_optional) {
    return plugin.reporter.refuse(SP_BAD_TENSOR, "the input ", rules[count].name, " is missing");
  }
  return SP_OK;
}

template <class Output>
sp_status check_output_list(const sp_plugin& plugin, const Output* outputs, int32_t count) {
  const int32_t expected = plugin.rules->outputs.size();
  if (count == expected && is_valid_pointer(outputs)) return SP_OK;
  return plugin.reporter.refuse(SP_BAD_ARGUMENT, "the outputs need an aligned list of length ",
                                expected);
}

template <class Result>
sp_status check_result(const sp_plugin& plugin, const Result* result) {
  if (is_valid_pointer(result)) return SP_OK;
  return plugin.reporter.refuse(SP_BAD_ARGUMENT, "an aligned place for one result is needed");
}

sp_status check_rank(const sp_plugin& plugin, int32_t position, int32_t rank) {
  const InputRule& rule = plugin.rules->inputs[position];
  if (rank >= rule.lowest_rank && rank <= rule.highest_rank) return SP_OK;
  return plugin.reporter.refuse(SP_BAD_TENSOR, rule.name, " has rank ", rank, ", but needs ",
                                rule.lowest_rank, " to ", rule.highest_rank);
}

bool accepts(const sp_plugin& plugin, int32_t position, const sp_tensor* inputs,
             [[maybe_unused]] int32_t count, [[maybe_unused]] bool with_formats) {
#ifdef SP_GENERATED
  return plugin.rules->accepts_input({plugin.fields, inputs, count, nullptr, plugin.reporter},
                                     position, with_formats);
#else
  return plugin.rules->accepts(plugin.fields, position, inputs);
#endif
}

sp_status check_format(const sp_plugin& plugin, int32_t position, const sp_tensor* inputs,
                       int32_t count, bool with_formats) {
  if (accepts(plugin, position, inputs, count, with_formats)) return SP_OK;
  return plugin.reporter.refuse(SP_BAD_TENSOR, plugin.rules->inputs[position].name,
                                " cannot have type ", inputs[position].type, " and format ",
                                inputs[position].format, " here");
}

#ifdef SP_GENERATED
// A spec's formula may have no value, as when an index is out of range. The rank is then negative.
sp_status check_defined(const sp_plugin& plugin, const OutputRule& rule, const sp_shape& shape) {
  if (shape.rank >= 0) return SP_OK;
  return plugin.reporter.refuse(SP_BAD_TENSOR, "the shape of ", rule.name, " is not defined here");
}
#endif

sp_status derive_outputs(const sp_plugin& plugin, const sp_tensor* inputs, int32_t count,
                         sp_tensor* outputs) {
  sp_shape shapes[kMaxInputs] = {};
  for (int32_t position = 0; position < count; ++position) {
    shapes[position] = inputs[position].shape;
    SP_RETURN_IF_REFUSED(check_rank(plugin, position, shapes[position].rank));
    SP_RETURN_IF_REFUSED(
        check_limits(plugin.rules->inputs[position].name, shapes[position], plugin.reporter));
#ifndef SP_GENERATED
    SP_RETURN_IF_REFUSED(check_format(plugin, position, inputs, count, true));
#endif
  }
#ifdef SP_GENERATED
  SP_RETURN_IF_REFUSED(
      plugin.rules->check_inputs({plugin.fields, inputs, count, nullptr, plugin.reporter}));
#endif
  bool failed = false;
  const sp_shape_builder builder = evaluating_builder(failed);
  for (const OutputRule& rule : plugin.rules->outputs) {
    const sp_shape shape =
        rule.shape({builder, shapes, plugin.rules->fields, plugin.fields, count});
#ifdef SP_GENERATED
    SP_RETURN_IF_REFUSED(check_defined(plugin, rule, shape));
#endif
    if (failed)
      return plugin.reporter.refuse(SP_BAD_TENSOR, "the shape of ", rule.name, " overflows");
    SP_RETURN_IF_REFUSED(check_limits(rule.name, shape, plugin.reporter));
    const auto [type, format] = rule.storage(plugin.fields, inputs);
    *outputs++ = {shape, type, format};
  }
  return SP_OK;
}

CompactTensor compact(const sp_tensor& tensor) {
  CompactTensor result{{},
                       static_cast<uint8_t>(tensor.shape.rank),
                       static_cast<uint8_t>(tensor.type),
                       static_cast<uint8_t>(tensor.format)};
  std::copy_n(tensor.shape.extents, tensor.shape.rank, result.extents);
  return result;
}

bool is_backend(const sp_backend* backend) {
  return is_valid_pointer(backend) && backend->signature == kBackendSignature;
}

sp_status check_backend(const sp_plugin& plugin, const sp_backend* backend) {
  if (is_backend(backend)) return SP_OK;
  return plugin.reporter.refuse(SP_BAD_ARGUMENT, "the back end is null or of another release");
}

int32_t tactic_count(const Kernel& kernel) {
  return kernel.tactic_count == nullptr ? 0 : kernel.tactic_count();
}

}  // namespace
}  // namespace sp

using namespace sp;

sp_status sp_describe_backend(const sp_backend* backend, const char** name, sp_device* device) {
  if (!is_backend(backend) || !is_aligned(name, alignof(const char*)) ||
      !is_aligned(device, alignof(sp_device))) {
    return SP_BAD_ARGUMENT;
  }
  if (name != nullptr) *name = backend->name;
  if (device != nullptr) *device = backend->device;
  return SP_OK;
}

sp_status sp_output_count(const sp_plugin* plugin, int32_t* count) {
  SP_RETURN_IF_REFUSED(check_created(plugin));
  SP_RETURN_IF_REFUSED(check_result(*plugin, count));
  *count = plugin->rules->outputs.size();
  return SP_OK;
}

sp_status sp_output_types(const sp_plugin* plugin, const sp_type* inputs, int32_t input_count,
                          sp_type* outputs, int32_t output_count) {
  SP_RETURN_IF_REFUSED(check_created(plugin));
  SP_RETURN_IF_REFUSED(check_input_list(*plugin, inputs, input_count));
  SP_RETURN_IF_REFUSED(check_output_list(*plugin, outputs, output_count));
  sp_tensor tensors[kMaxInputs] = {};  // every type that a plugin takes may be linear
  for (int32_t position = 0; position < input_count; ++position) {
    tensors[position].type = inputs[position];
    SP_RETURN_IF_REFUSED(check_format(*plugin, position, tensors, input_count, false));
  }
  for (const OutputRule& rule : plugin->rules->outputs) {
    *outputs++ = rule.storage(plugin->fields, tensors).type;
  }
  return SP_OK;
}

sp_status sp_output_shapes(const sp_plugin* plugin, const sp_shape_builder* builder,
                           const sp_shape* inputs, int32_t input_count, sp_shape* outputs,
                           int32_t output_count) {
  SP_RETURN_IF_REFUSED(check_created(plugin));
  if (!is_valid_pointer(builder) || builder->constant == nullptr || builder->field == nullptr ||
      builder->operation == nullptr) {
    return plugin->reporter.refuse(SP_BAD_ARGUMENT, "the shape builder is null or incomplete");
  }
  SP_RETURN_IF_REFUSED(check_input_list(*plugin, inputs, input_count));
  SP_RETURN_IF_REFUSED(check_output_list(*plugin, outputs, output_count));
  for (int32_t position = 0; position < input_count; ++position) {
    SP_RETURN_IF_REFUSED(check_rank(*plugin, position, inputs[position].rank));
  }
  sp_shape shapes[kMaxInputs] = {};  // a copy, since the caller may pass one list for both
  std::copy_n(inputs, input_count, shapes);
  for (const OutputRule& rule : plugin->rules->outputs) {
    *outputs++ = rule.shape({*builder, shapes, plugin->rules->fields, plugin->fields, input_count});
#ifdef SP_GENERATED
    SP_RETURN_IF_REFUSED(check_defined(*plugin, rule, outputs[-1]));
#endif
  }
  return SP_OK;
}

sp_status sp_supports_format(const sp_plugin* plugin, int32_t position, const sp_tensor* tensors,
                             int32_t input_count, int32_t* supported) {
  SP_RETURN_IF_REFUSED(check_created(plugin));
  SP_RETURN_IF_REFUSED(check_input_list(*plugin, tensors, input_count));
  SP_RETURN_IF_REFUSED(check_result(*plugin, supported));
  if (position < 0 || position >= input_count + plugin->rules->outputs.size()) {
    return plugin->reporter.refuse(SP_BAD_ARGUMENT, "there is no tensor at position ", position);
  }
  if (position < input_count) {
    *supported = accepts(*plugin, position, tensors, input_count, true);
  } else {
    const auto [type, format] =
        plugin->rules->outputs[position - input_count].storage(plugin->fields, tensors);
    *supported = tensors[position].type == type && tensors[position].format == format;
  }
  return SP_OK;
}

sp_status sp_configure(sp_plugin* plugin, const sp_tensor* inputs, int32_t input_count,
                       const sp_backend* backend, int32_t threads) {
  SP_RETURN_IF_REFUSED(check_created(plugin));
  const DefaultFloatEnvironment environment;
  Configuration& configuration = plugin->configuration;
  configuration = {};
  SP_RETURN_IF_REFUSED(check_backend(*plugin, backend));
  if (threads < 1 || threads > SP_MAX_THREADS) {
    return plugin->reporter.refuse(SP_BAD_ARGUMENT, "threads is ", threads, ", but must be 1 to ",
                                   int32_t{SP_MAX_THREADS});
  }
  SP_RETURN_IF_REFUSED(check_input_list(*plugin, inputs, input_count));
  sp_tensor outputs[kMaxOutputs];
  SP_RETURN_IF_REFUSED(derive_outputs(*plugin, inputs, input_count, outputs));
  SP_RETURN_IF_REFUSED(plugin->rules->plan(
      {plugin->fields, inputs, input_count, outputs, plugin->reporter}, configuration.problem));

  const auto record_size = [&](int32_t position, const sp_tensor& tensor) {
    configuration.tensor_bytes[position] = byte_size(tensor);
    configuration.element_bytes[position] = static_cast<uint8_t>(element_bytes(tensor.type));
  };
  for (int32_t index = 0; index < input_count; ++index) record_size(index, inputs[index]);
  for (int32_t index = 0; index < plugin->rules->outputs.size(); ++index) {
    record_size(input_count + index, outputs[index]);
    configuration.outputs[index] = compact(outputs[index]);
    configuration.has_work |= configuration.tensor_bytes[input_count + index] > 0;
  }
  for (int32_t index = 0; index < plugin->rules->fields.size(); ++index) {
    const bool is_weight = plugin->rules->fields[index].kind == FieldKind::weights;
    configuration.weight_count += is_weight && plugin->fields[index].is_given;
  }
  configuration.input_count = input_count;
  configuration.threads = threads;
  if (configuration.has_work) {
    configuration.workspace_bytes =
        backend->kernels[plugin->kernel].workspace_bytes(configuration.problem.data(), threads);
  }
#ifdef SP_GENERATED
  if (configuration.workspace_bytes < 0) {
    return plugin->reporter.refuse(SP_BAD_TENSOR, "workspace_bytes returned ",
                                   configuration.workspace_bytes, ", but must not be negative");
  }
#endif
  configuration.backend = backend;
  return SP_OK;
}

sp_status sp_output_tensor(const sp_plugin* plugin, int32_t index, sp_tensor* output) {
  SP_RETURN_IF_REFUSED(check_configured(plugin));
  SP_RETURN_IF_REFUSED(check_result(*plugin, output));
  if (index < 0 || index >= plugin->rules->outputs.size()) {
    return plugin->reporter.refuse(SP_BAD_ARGUMENT, "there is no output ", index);
  }
  const CompactTensor& tensor = plugin->configuration.outputs[index];
  *output = {{tensor.rank, {}}, tensor.type, tensor.format};
  std::copy_n(tensor.extents, tensor.rank, output->shape.extents);
  return SP_OK;
}

sp_status sp_workspace_size(const sp_plugin* plugin, size_t* bytes) {
  SP_RETURN_IF_REFUSED(check_configured(plugin));
  SP_RETURN_IF_REFUSED(check_result(*plugin, bytes));
  *bytes = static_cast<size_t>(plugin->configuration.workspace_bytes);
  return SP_OK;
}

sp_status sp_tactic_count(const sp_plugin* plugin, const sp_backend* backend, int32_t* count) {
  SP_RETURN_IF_REFUSED(check_created(plugin));
  SP_RETURN_IF_REFUSED(check_backend(*plugin, backend));
  SP_RETURN_IF_REFUSED(check_result(*plugin, count));
  *count = tactic_count(backend->kernels[plugin->kernel]);
  return SP_OK;
}

sp_status sp_set_tactic(sp_plugin* plugin, int32_t tactic) {
  SP_RETURN_IF_REFUSED(check_configured(plugin));
  const int32_t count = tactic_count(plugin->configuration.backend->kernels[plugin->kernel]);
  if (tactic < 0 || tactic > count) {
    return plugin->reporter.refuse(SP_BAD_ARGUMENT, "the tactic is ", tactic, ", but must be 0 to ",
                                   count);
  }
  plugin->configuration.tactic = tactic;
  return SP_OK;
}
