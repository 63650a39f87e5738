// The plugin registries, in which a library registers itself. They own no creator.
#pragma once

#include <list>
#include <map>

#include "creators.hpp"

namespace host {

class Registry : public IPluginRegistry {
 public:
  ~Registry() noexcept override = default;

  std::list<Creator> creators;

  Creator* find(std::string_view name, std::string_view version, std::string_view name_space) {
    for (Creator& one : creators) {
      if (one.name == name && one.version == version && one.name_space == name_space) return &one;
    }
    return nullptr;
  }

  bool registerCreator(IPluginCreatorInterface& creator, const char* name_space) noexcept override {
    try {
      Creator one(creator, name_space);
      if (find(one.name, one.version, one.name_space) != nullptr) return false;
      creators.push_back(one);
      pointers_.push_back(&creator);
      return true;
    } catch (const std::exception& error) {
      print("error: ", error.what());
      return false;
    }
  }

  bool deregisterCreator(const IPluginCreatorInterface& creator) noexcept override {
    const size_t before = pointers_.size();
    creators.remove_if([&](const Creator& one) { return one.get() == &creator; });
    pointers_.erase(std::remove(pointers_.begin(), pointers_.end(), &creator), pointers_.end());
    return pointers_.size() != before;
  }

  IPluginCreatorInterface* getCreator(const char* name, const char* version,
                                      const char* name_space) noexcept override {
    const Creator* const found = find(name, version, name_space != nullptr ? name_space : "");
    return found != nullptr ? found->get() : nullptr;
  }

  IPluginCreatorInterface* const* getAllCreators(int32_t* count) const noexcept override {
    *count = static_cast<int32_t>(pointers_.size());
    return pointers_.data();
  }

  IPluginResource* acquirePluginResource(const char* key, IPluginResource* one) noexcept override {
    Shared& shared = resources_[key];
    if (shared.users++ == 0) shared.resource = one->clone();
    return shared.resource;
  }

  int32_t releasePluginResource(const char* key) noexcept override {
    const auto found = resources_.find(key);
    if (found == resources_.end()) return -1;
    if (--found->second.users > 0) return 0;
    const std::unique_ptr<IPluginResource> resource(found->second.resource);
    resources_.erase(found);
    return resource != nullptr ? resource->release() : -1;
  }

  void setErrorRecorder(IErrorRecorder*) noexcept override {}
  IErrorRecorder* getErrorRecorder() const noexcept override { return &the<Recorder>(); }
  bool isParentSearchEnabled() const override { return false; }
  void setParentSearchEnabled(bool) override {}
  PluginLibraryHandle loadLibrary(const char*) noexcept override { return nullptr; }
  void deregisterLibrary(PluginLibraryHandle) noexcept override {}

  // Only some releases declare the rest, so none says `override`.
  IPluginCreatorInterface* const* getAllCreatorsRecursive(int32_t* count) noexcept {
    return getAllCreators(count);
  }

  bool registerCreator(IPluginCreator& creator, const char* name_space) noexcept {
    return registerCreator(static_cast<IPluginCreatorInterface&>(creator), name_space);
  }

  bool deregisterCreator(const IPluginCreator& creator) noexcept {
    return deregisterCreator(static_cast<const IPluginCreatorInterface&>(creator));
  }

  IPluginCreator* getPluginCreator(const char* name, const char* version,
                                   const char* name_space) noexcept {
    const Creator* const found = find(name, version, name_space != nullptr ? name_space : "");
    return found && found->is_v2() ? static_cast<IPluginCreator*>(found->get()) : nullptr;
  }

  IPluginCreator* const* getPluginCreatorList(int32_t* count) const noexcept {
    v2_pointers_.clear();
    for (const Creator& one : creators) {
      if (one.is_v2()) v2_pointers_.push_back(static_cast<IPluginCreator*>(one.get()));
    }
    *count = static_cast<int32_t>(v2_pointers_.size());
    return v2_pointers_.data();
  }

 private:
  struct Shared {
    IPluginResource* resource = nullptr;
    int32_t users = 0;
  };

  std::vector<IPluginCreatorInterface*> pointers_;
  mutable std::vector<IPluginCreator*> v2_pointers_;
  std::map<std::string, Shared> resources_;
};

#ifdef HOST_HAS_SAFE
struct SafeRegistry : safe::ISafePluginRegistry {
  static ErrorCode code(bool has_succeeded) {
    return has_succeeded ? ErrorCode::kSUCCESS : ErrorCode::kINVALID_ARGUMENT;
  }

  ErrorCode registerCreator(IPluginCreatorInterface& creator, const char* name_space,
                            safe::ISafeRecorder&) noexcept override {
    return code(the<Registry>().registerCreator(creator, name_space));
  }

  ErrorCode deregisterCreator(const IPluginCreatorInterface& creator) noexcept override {
    return code(the<Registry>().deregisterCreator(creator));
  }

  ErrorCode getAllCreators(IPluginCreatorInterface* const*& all,
                           int32_t& count) const noexcept override {
    all = the<Registry>().getAllCreators(&count);
    return ErrorCode::kSUCCESS;
  }

  ErrorCode getCreator(IPluginCreatorInterface*& creator, const char* name, const char* version,
                       const char* name_space) noexcept override {
    creator = the<Registry>().getCreator(name, version, name_space);
    return code(creator != nullptr);
  }

  ErrorCode setSafeRecorder(safe::ISafeRecorder&) noexcept override { return ErrorCode::kSUCCESS; }

  ErrorCode getSafeRecorder(safe::ISafeRecorder*& recorder) const noexcept override {
    recorder = &the<Recorder>();
    return ErrorCode::kSUCCESS;
  }
};
#endif

}  // namespace host
