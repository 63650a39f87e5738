// Opens a plugin library, and finds its creators in each way that TensorRT's tools do.
#pragma once

#include <dlfcn.h>

#include "registry.hpp"

namespace host {

class Library {
 public:
  explicit Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
    if (const auto set = function<void(ILoggerFinder*)>("setLoggerFinder")) set(&the<Logger>());
    if (const auto get = function<IPluginCreatorInterface* const*(int32_t&)>("getCreators")) {
      int32_t count = 0;
      IPluginCreatorInterface* const* const all = get(count);
      for (int32_t index = 0; all != nullptr && index < count; ++index) add(all[index]);
    } else if (const auto list = function<IPluginCreator* const*(int32_t&)>("getPluginCreators")) {
      int32_t count = 0;
      IPluginCreator* const* const all = list(count);
      for (int32_t index = 0; all != nullptr && index < count; ++index) add(all[index]);
    }
    if (const auto initialize = function<bool(ILogger*, const char*)>("initLibNvInferPlugins")) {
      initialize(&the<Logger>(), "");
    }
  }

  Creator* find(const std::string& name, const std::string& version, const std::string& space) {
    Registry& registry = the<Registry>();
    using Getter = IPluginCreatorInterface*(const char*, const char*);
    // It is not told the version, so a library with several takes that as part of the name.
    const auto get = function<Getter>("getSafetyPluginCreator");
    for (const std::string& key : {name + version, name}) {
      if (get == nullptr || registry.find(name, version, space) != nullptr) break;
#ifndef HOST_HAS_SAFE
      throw std::runtime_error("it is a safe plugin, and the headers lack NvInferSafePlugin.h");
#endif
      add(get(space.c_str(), key.c_str()));
    }
    return registry.find(name, version, space);
  }

  bool validate([[maybe_unused]] const std::string& name, [[maybe_unused]] const Tensors& all,
                [[maybe_unused]] Fields& fields) const {
#ifdef HOST_HAS_SAFE
    const auto get = function<safe::consistency::IPluginChecker*(const char*)>("getPluginChecker");
    if (get == nullptr) throw Refused("the library does not export getPluginChecker");
    const std::unique_ptr<safe::consistency::IPluginChecker> checker(
        require_result(get(name.c_str()), "getPluginChecker"));
    const safe::TensorDescriptor *const in = all.layouts.data(), *const out = in + all.inputs;
#ifdef NV_INFER_PLUGIN_CHECKER_POINTER_COUNT_API
    return checker->validate(in, all.inputs, out, all.outputs, fields.get());
#else
    return checker->validate({in, out}, {out, out + all.outputs}, fields.get());
#endif
#else
    throw std::runtime_error("the headers lack NvInferConsistency.h");
#endif
  }

 private:
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

  static void add(IPluginCreatorInterface* creator) {
    if (creator != nullptr) the<Registry>().registerCreator(*creator, nullptr);
  }

  void* handle_;
};

}  // namespace host
