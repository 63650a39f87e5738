// The three kinds of creator, behind one class.
#pragma once

#include "plugin_v2.hpp"
#include "plugin_v3.hpp"

namespace host {

class Creator {
 public:
  // A registry knows a creator by the namespace that it was registered in, not by its own.
  Creator(IPluginCreatorInterface& creator, const char* registered_in)
      : creator_(&creator), kind_(creator.getInterfaceInfo().kind) {
    visit([&](auto& known) {
      name = or_empty(known.getPluginName());
      version = or_empty(known.getPluginVersion());
      name_space = or_empty(registered_in != nullptr ? registered_in : known.getPluginNamespace());
    });
  }

  IPluginCreatorInterface* get() const { return creator_; }
  bool is_v2() const { return kind_ == "PLUGIN CREATOR_V1"; }
  bool is_safe() const { return kind_ == "PLUGIN SAFE CREATOR_V3ONE"; }

  const PluginFieldCollection* field_names() {
    const PluginFieldCollection* names = nullptr;
    visit([&](auto& known) { names = known.getFieldNames(); });
    return names;
  }

  std::unique_ptr<Plugin> create(const PluginFieldCollection* fields, TensorRTPhase phase) {
    std::unique_ptr<Plugin> plugin;
    visit([&](auto& known) { plugin = create(known, fields, phase); });
    return plugin;
  }

  std::string name, version, name_space;

 private:
  static constexpr const char* kLayer = "layer";

  static const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

  template <class Visitor>
  void visit(Visitor visitor) {
    if (is_v2()) return visitor(*static_cast<IPluginCreator*>(creator_));
    if (kind_ == "PLUGIN CREATOR_V3ONE") {
      return visitor(*static_cast<IPluginCreatorV3One*>(creator_));
    }
#ifdef HOST_HAS_SAFE
    if (is_safe()) return visitor(*static_cast<safe::ISafePluginCreatorV3One*>(creator_));
#endif
    throw std::runtime_error("these headers have no interface of the kind " + kind_);
  }

  std::unique_ptr<Plugin> create(IPluginCreator& creator, const PluginFieldCollection* fields,
                                 TensorRTPhase phase) const {
    const bool is_new = phase == TensorRTPhase::kBUILD;
    if (!is_new && fields->nbFields != 1) throw std::logic_error("an IPluginV2 has one state");
    IPluginV2* const plugin =
        is_new ? creator.createPlugin(kLayer, fields)
               : creator.deserializePlugin(kLayer, fields->fields->data, fields->fields->length);
    if (plugin != nullptr) plugin->setPluginNamespace(name_space.c_str());
    return PluginV2::wrap(plugin, is_new ? "createPlugin" : "deserializePlugin");
  }

  static std::unique_ptr<Plugin> create(IPluginCreatorV3One& creator,
                                        const PluginFieldCollection* fields, TensorRTPhase phase) {
    return std::make_unique<PluginV3>(
        require_result(creator.createPlugin(kLayer, fields, phase), "createPlugin"));
  }

#ifdef HOST_HAS_SAFE
  static std::unique_ptr<Plugin> create(safe::ISafePluginCreatorV3One& creator,
                                        const PluginFieldCollection* fields, TensorRTPhase phase) {
    creator.setSafeRecorder(the<Recorder>());
    return std::make_unique<SafePlugin>(
        require_result(creator.createPlugin(kLayer, fields, phase), "createPlugin"));
  }
#endif

  IPluginCreatorInterface* creator_;
  std::string kind_;
};

}  // namespace host
