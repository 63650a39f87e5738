#include "tensorrt/standard/registration.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "tensorrt/standard/creators.hpp"
#include "tensorrt/standard/logging.hpp"

namespace sp::tensorrt {
namespace {

using namespace nvinfer1;

struct Registrations {
  std::mutex mutex;
  std::vector<std::pair<IPluginRegistry*, IPluginCreatorInterface*>> made;
};

Registrations& registrations() {
  static Registrations& all = *new Registrations;
  return all;
}

bool is_tensorrt(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  const std::string_view name = file.substr(0, file.find(".so"));
  return name == "libnvinfer" || name == "libnvinfer_lean" || name == "libnvinfer_dispatch" ||
         name == "libtensorrt_rtx";
}

// Python and trtexec open TensorRT privately, so its symbols cannot be found without its path.
std::vector<std::string> open_tensorrts() {
  std::vector<std::string> paths;
  const auto visit = [](dl_phdr_info* library, size_t, void* found) {
    return guarded(kLibrary, 1, [&] {
      if (is_tensorrt(library->dlpi_name)) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
      }
      return 0;
    });
  };
  dl_iterate_phdr(visit, &paths);
  return paths;
}

// What a library that is linked to TensorRT would bring into the process.
std::string installed_tensorrt() {
  const char* const name = NV_TENSORRT_MAJOR == 1 ? "libtensorrt_rtx.so." : "libnvinfer.so.";
  return name + std::to_string(NV_TENSORRT_MAJOR);
}

// IPluginRegistry's virtual functions moved in TensorRT 11, and in TensorRT-RTX 1.5 to match.
constexpr int32_t registry_layout(int32_t version) {
  const int32_t major = version / 10000;
  if (major != 1) return major;
  return version < 10500 ? 10 : 11;
}

bool has_same_identity(const IPluginCreatorInterface* left, const IPluginCreatorInterface* right) {
  const auto identity = [](const IPluginCreatorInterface* creator) {
    const auto& one = *static_cast<const IPluginCreatorV3One*>(creator);
    const auto text = [](const char* part) {
      return std::string_view(part != nullptr ? part : "");
    };
    return std::tuple(text(one.getPluginName()), text(one.getPluginVersion()),
                      text(one.getPluginNamespace()));
  };
  return std::string_view(left->getInterfaceInfo().kind) == right->getInterfaceInfo().kind &&
         identity(left) == identity(right);
}

// Such as by the Python adapter. getCreator would log an error for each one that is not there.
bool is_registered(const IPluginRegistry& registry, const IPluginCreatorInterface* creator) {
  int32_t count = 0;
  IPluginCreatorInterface* const* const present = registry.getAllCreators(&count);
  return std::any_of(present, present + count,
                     [&](const auto* other) { return has_same_identity(other, creator); });
}

void register_in(IPluginRegistry& registry) {
  for (IPluginCreatorInterface* const creator : creators()) {
    const char* const name_space = static_cast<IPluginCreatorV3One*>(creator)->getPluginNamespace();
    if (!is_registered(registry, creator) && registry.registerCreator(*creator, name_space)) {
      const std::lock_guard lock(registrations().mutex);
      registrations().made.emplace_back(&registry, creator);
    }
  }
}

template <class Function>
Function* function_in(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

void register_with(const std::string& path) {
  void* const tensorrt = dlopen(path.c_str(), RTLD_LAZY);  // and keep it open
  if (tensorrt == nullptr) return;
  const auto version = function_in<decltype(getInferLibVersion)>(tensorrt, "getInferLibVersion");
  const auto registry = function_in<decltype(getPluginRegistry)>(tensorrt, "getPluginRegistry");
  if (version == nullptr || registry == nullptr) return;
  if (registry_layout(version()) != registry_layout(NV_TENSORRT_VERSION)) {
    const std::string message = "built with another major version's headers than " + path +
                                ", so only loadLibrary registers its plugins";
    log_warning(kLibrary, message.c_str());
  } else if (IPluginRegistry* const global = registry()) {
    register_in(*global);
  }
}

[[gnu::constructor]] void register_when_opened() {
  guarded(kLibrary, false, [] {
    std::vector<std::string> paths = open_tensorrts();
    // Polygraphy and LD_PRELOAD can open a plugin library before TensorRT.
    if (paths.empty()) paths.push_back(installed_tensorrt());
    for (const std::string& path : paths) register_with(path);
    return true;
  });
}

}  // namespace

void undo_registration() {
  decltype(Registrations::made) made;
  {
    const std::lock_guard lock(registrations().mutex);
    made.swap(registrations().made);
  }
  for (const auto& [registry, creator] : made) registry->deregisterCreator(*creator);
}

}  // namespace sp::tensorrt
