// The library's entry points: TensorRT's two, and those of safe_plugins_tensorrt.h.
#include <cstdlib>
#include <list>
#include <string_view>
#include <vector>

#include "tensorrt/device.hpp"
#include "tensorrt/logging.hpp"
#include "tensorrt/plugin.hpp"
#include "tensorrt/safe_plugins_tensorrt.h"
#include "tensorrt/state.hpp"

namespace sp::tensorrt {
namespace {

using namespace nvinfer1;

constexpr const char* kLibrary = "safe-plugins";

class Creator final : public IPluginCreatorV3One {
 public:
  explicit Creator(const Identity& identity) : identity_(identity) {
    for (const sp_field_info& info : declared_fields(identity)) {
      const auto type = info.type == SP_INT32 ? PluginFieldType::kINT32 : PluginFieldType::kFLOAT32;
      fields_.emplace_back(info.name, nullptr, type, 0);
    }
    collection_ = {static_cast<int32_t>(fields_.size()), fields_.data()};
  }

  IPluginV3* createPlugin(const char*, const PluginFieldCollection* fields,
                          TensorRTPhase phase) noexcept override {
    return create_plugin(identity_, fields, phase);
  }

  const PluginFieldCollection* getFieldNames() noexcept override { return &collection_; }
  const char* getPluginName() const noexcept override { return identity_.name; }
  const char* getPluginVersion() const noexcept override { return identity_.version; }
  const char* getPluginNamespace() const noexcept override { return identity_.name_space; }

 private:
  Identity identity_;
  std::vector<PluginField> fields_;
  PluginFieldCollection collection_;
};

struct Creators {
  Creators() {
    add("safe_plugins");
    // trtexec can pass a library no other option.
    const char* const stand_in = std::getenv("SAFE_PLUGINS_STAND_IN");
    if (stand_in != nullptr && std::string_view(stand_in) == "1") add("");
  }

  void add(const char* name_space) {
    Identity identity{nullptr, nullptr, name_space};
    for (int32_t index = 0; sp_describe_plugin(index, &identity.name, &identity.version) == SP_OK;
         ++index) {
      interfaces.push_back(&owned.emplace_back(identity));
    }
  }

  std::list<Creator> owned;
  std::vector<IPluginCreatorInterface*> interfaces;
};

}  // namespace
}  // namespace sp::tensorrt

using namespace sp::tensorrt;

#pragma GCC visibility push(default)
extern "C" {

void setLoggerFinder(nvinfer1::ILoggerFinder* finder) { set_logger_finder(finder); }

nvinfer1::IPluginCreatorInterface* const* getCreators(int32_t& count) {
  count = 0;
  return guarded<nvinfer1::IPluginCreatorInterface* const*>(kLibrary, nullptr, [&] {
    // Never destroyed: TensorRT's registry may outlive this library's statics.
    static const Creators& creators = *new Creators;
    count = static_cast<int32_t>(creators.interfaces.size());
    return creators.interfaces.data();
  });
}
}
#pragma GCC visibility pop

sp_status sp_tensorrt_validate(const char* name, const char* version, const sp_tensor* inputs,
                               int32_t input_count, const sp_tensor* outputs, int32_t output_count,
                               const sp_field* fields, int32_t field_count,
                               const sp_recorder* recorder) {
  // An engine's fields begin with their format.
  if (fields != nullptr && field_count > 0 && is_format_field(fields[0])) {
    ++fields;
    --field_count;
  }
  State state;
  sp_status status =
      sp_create(state.get(), SP_PLUGIN_BYTES, name, version, fields, field_count, recorder);
  if (status == SP_OK)
    status = sp_configure(state.get(), inputs, input_count, sp_cpu_backend(0), 1);
  if (status != SP_OK || (outputs != nullptr && state.has_outputs(outputs, output_count))) {
    return status;
  }
  if (recorder != nullptr && recorder->report != nullptr) {
    recorder->report(recorder->context, SP_BAD_TENSOR, kWrongOutputs);
  }
  return SP_BAD_TENSOR;
}

sp_status sp_tensorrt_take_faults(uint32_t* faults) {
  if (faults == nullptr) return SP_BAD_ARGUMENT;
  return guarded<sp_status>(kLibrary, SP_DEVICE_ERROR, [&] {
    *faults = device::take_faults();
    return SP_OK;
  });
}
