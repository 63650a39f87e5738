// The library's entry points: TensorRT's two, and those of safe_plugins_tensorrt.h.
#include "tensorrt/fields.hpp"
#include "tensorrt/safe_plugins_tensorrt.h"
#include "tensorrt/standard/creators.hpp"
#include "tensorrt/standard/faults.hpp"
#include "tensorrt/standard/logging.hpp"
#include "tensorrt/standard/registration.hpp"
#include "tensorrt/state.hpp"

using namespace sp::tensorrt;

#pragma GCC visibility push(default)
extern "C" {

void setLoggerFinder(nvinfer1::ILoggerFinder* finder) { set_logger_finder(finder); }

nvinfer1::IPluginCreatorInterface* const* getCreators(int32_t& count) {
  count = 0;
  return guarded<nvinfer1::IPluginCreatorInterface* const*>(kLibrary, nullptr, [&] {
    undo_registration();
    count = static_cast<int32_t>(creators().size());
    return creators().data();
  });
}
}
#pragma GCC visibility pop

sp_status sp_tensorrt_validate(const char* name, const char* version, const sp_tensor* inputs,
                               int32_t input_count, const sp_tensor* outputs, int32_t output_count,
                               const sp_field* fields, int32_t field_count,
                               const sp_recorder* recorder) {
  // An engine's fields begin with their format, and may end with the size of its workspace.
  if (fields != nullptr && field_count > 0 && is_format_field(fields[0])) {
    ++fields;
    --field_count;
    if (field_count > 0 && is_workspace_field(fields[field_count - 1])) --field_count;
  }
  State state;
  sp_status status =
      sp_create(state.get(), SP_PLUGIN_BYTES, name, version, fields, field_count, recorder);
  if (status == SP_OK)
    status = sp_configure(state.get(), inputs, input_count, sp_cuda_backend(), 1);
  if (status != SP_OK || (outputs != nullptr && state.has_outputs(outputs, output_count))) {
    return status;
  }
  if (recorder != nullptr && recorder->report != nullptr) {
    recorder->report(recorder->context, SP_BAD_TENSOR, kWrongOutputs);
  }
  return SP_BAD_TENSOR;
}

void sp_tensorrt_set_fault_owner(const void* owner) { faults::set_owner(owner); }

sp_status sp_tensorrt_take_owner_faults(const void* owner, void* stream, uint32_t* faults) {
  if (owner == nullptr || faults == nullptr) return SP_BAD_ARGUMENT;
  return guarded<sp_status>(kLibrary, SP_DEVICE_ERROR, [&] {
    const auto taken = faults::take_for_owner(owner, static_cast<CUstream>(stream));
    if (!taken) return SP_NOT_CONFIGURED;
    *faults = *taken;
    return SP_OK;
  });
}

sp_status sp_tensorrt_take_faults(uint32_t* faults) {
  if (faults == nullptr) return SP_BAD_ARGUMENT;
  return guarded<sp_status>(kLibrary, SP_DEVICE_ERROR, [&] {
    *faults = faults::take_for_device(Device::current());
    return SP_OK;
  });
}
