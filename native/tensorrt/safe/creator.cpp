// The entry point that trtexec's --safetyPlugins calls, in both safe libraries.
#include <cstring>
#include <new>

#include "tensorrt/safe/lookup.hpp"
#include "tensorrt/safe/runtime_plugin.hpp"

namespace sp::tensorrt::safe {
namespace {

using namespace nvinfer1;

// The safe registry holds only what is asked for, so the empty namespace displaces nothing.
constexpr const char* kNamespaces[] = {SP_NAMESPACES, ""};

class Creator final : public nvinfer2::safe::ISafePluginCreatorV3One {
 public:
  explicit Creator(const Identity& identity) : identity_(identity), fields_(identity) {}

  IPluginV3* createPlugin(const char*, const PluginFieldCollection* fields,
                          TensorRTPhase phase) noexcept override {
    return RuntimePlugin::create(identity_, fields, phase, recorder_);
  }

  const PluginFieldCollection* getFieldNames() noexcept override { return fields_.get(); }
  const char* getPluginName() const noexcept override { return identity_.name; }
  const char* getPluginVersion() const noexcept override { return identity_.version; }
  const char* getPluginNamespace() const noexcept override { return identity_.name_space; }
  ISafeRecorder* getSafeRecorder() const noexcept override { return recorder_; }
  void setSafeRecorder(ISafeRecorder& recorder) noexcept override { recorder_ = &recorder; }

 private:
  Identity identity_;
  DeclaredFields fields_;
  ISafeRecorder* recorder_ = nullptr;
};

}  // namespace

// A new creator each time, as NVIDIA's sample gives. Its plugins may outlive it.
extern "C" [[gnu::visibility("default")]] IPluginCreatorInterface* getSafetyPluginCreator(
    const char* name_space, const char* name) noexcept {
  for (const char* const known : kNamespaces) {
    if (name_space == nullptr || std::strcmp(name_space, known) != 0) continue;
    if (const auto identity = find_identity(name, known)) {
      return new (std::nothrow) Creator(*identity);
    }
  }
  return nullptr;
}

}  // namespace sp::tensorrt::safe
