#include "tensorrt/creators.hpp"

#include <cstdlib>
#include <list>
#include <string_view>

#include "tensorrt/logging.hpp"
#include "tensorrt/plugin.hpp"

namespace sp::tensorrt {
namespace {

using namespace nvinfer1;

class Creator : public IPluginCreatorV3One {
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

constexpr const char* kNoStandIn =
    "SAFE_PLUGINS_STAND_IN is not supported. Unset it, and rebuild each engine that was built with "
    "it from the output of `safe-plugins rewrite`: NVIDIA's kernels would misread such an engine";

// Whoever sets that variable may have engines with our fields under NVIDIA's names. Failing to load
// the library would not protect them, since trtexec carries on, so this takes the name and refuses.
class RefusingCreator final : public Creator {
 public:
  using Creator::Creator;

  IPluginV3* createPlugin(const char*, const PluginFieldCollection*,
                          TensorRTPhase) noexcept override {
    log_error(getPluginName(), kNoStandIn);
    return nullptr;
  }
};

struct Creators {
  Creators() {
    add(working, "safe_plugins");
    const char* const stand_in = std::getenv("SAFE_PLUGINS_STAND_IN");
    if (stand_in != nullptr && std::string_view(stand_in) == "1") {
      log_error(kLibrary, kNoStandIn);
      add(refusing, "");
    }
  }

  template <class Kind>
  void add(std::list<Kind>& owned, const char* name_space) {
    Identity identity{nullptr, nullptr, name_space};
    for (int32_t index = 0; sp_describe_plugin(index, &identity.name, &identity.version) == SP_OK;
         ++index) {
      interfaces.push_back(&owned.emplace_back(identity));
    }
  }

  std::list<Creator> working;
  std::list<RefusingCreator> refusing;
  std::vector<IPluginCreatorInterface*> interfaces;
};

}  // namespace

const std::vector<IPluginCreatorInterface*>& creators() {
  // Never destroyed: TensorRT's registry may outlive this library's statics.
  static const Creators& all = *new Creators;
  return all.interfaces;
}

}  // namespace sp::tensorrt
