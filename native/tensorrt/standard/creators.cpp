#include "tensorrt/standard/creators.hpp"

#include <cstdlib>
#include <list>
#include <string_view>

#include "tensorrt/standard/logging.hpp"
#include "tensorrt/standard/plugin.hpp"

namespace sp::tensorrt {
namespace {

using namespace nvinfer1;

constexpr const char* kNamespaces[] = {SP_NAMESPACES};

class Creator : public IPluginCreatorV3One {
 public:
  explicit Creator(const Identity& identity) : identity_(identity), fields_(identity) {}

  IPluginV3* createPlugin(const char*, const PluginFieldCollection* fields,
                          TensorRTPhase phase) noexcept override {
    return create_plugin(identity_, fields, phase);
  }

  const PluginFieldCollection* getFieldNames() noexcept override { return fields_.get(); }
  const char* getPluginName() const noexcept override { return identity_.name; }
  const char* getPluginVersion() const noexcept override { return identity_.version; }
  const char* getPluginNamespace() const noexcept override { return identity_.name_space; }

 private:
  Identity identity_;
  DeclaredFields fields_;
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
    for (const char* const name_space : kNamespaces) add(working, name_space);
    const char* const stand_in = std::getenv("SAFE_PLUGINS_STAND_IN");
    const bool is_ours = std::string_view(kNamespaces[0]) == "safe_plugins";
    if (is_ours && stand_in != nullptr && std::string_view(stand_in) == "1") {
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
