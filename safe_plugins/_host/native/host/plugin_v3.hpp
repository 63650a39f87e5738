// IPluginV3, with the standard capabilities or the safe runtime's.
#pragma once

#include "plugin.hpp"

namespace host {

template <class Self, class Build, class Runtime>
class WithCapabilities : public Plugin {
 public:
  explicit WithCapabilities(IPluginV3* plugin) : plugin_(plugin) {}

  std::unique_ptr<Plugin> clone() override { return wrap(plugin_->clone(), "clone"); }

  std::vector<DataType> output_types(const std::vector<DataType>& inputs) override {
    std::vector<DataType> outputs(output_count(), DataType{-1});
    require_success(
        build().getOutputDataTypes(outputs.data(), outputs.size(), inputs.data(), inputs.size()),
        "getOutputDataTypes");
    return outputs;
  }

  std::vector<int32_t> tactics() override {
    const int32_t count = build().getNbTactics();
    if (count < 0) require_success(count, "getNbTactics");
    std::vector<int32_t> all(count);
    if (count > 0) require_success(build().getValidTactics(all.data(), count), "getValidTactics");
    return all;
  }

  void serialize(Writer& reply) override {
    write_fields(reply, runtime().getFieldsToSerialize(), true);
  }

  void set_tactic(int32_t tactic) override {
    require_success(runtime().setTactic(tactic), "setTactic");
  }

 protected:
  static std::unique_ptr<Self> wrap(IPluginV3* plugin, const char* method) {
    return std::make_unique<Self>(require_result(plugin, method));
  }

  int32_t output_count() { return checked_output_count(build().getNbOutputs()); }

  Build& build() {
    IPluginCapability* const found = plugin_->getCapabilityInterface(PluginCapabilityType::kBUILD);
    return *static_cast<Build*>(require_result(found, "getCapabilityInterface(kBUILD)"));
  }

  Runtime& runtime() {
    if (runtime_ == nullptr) {
      runtime_ = require_result(plugin_->getCapabilityInterface(PluginCapabilityType::kRUNTIME),
                                "getCapabilityInterface(kRUNTIME)");
    }
    return *static_cast<Runtime*>(runtime_);
  }

 private:
  std::unique_ptr<IPluginV3> plugin_;
  IPluginCapability* runtime_ = nullptr;
};

class PluginV3 : public WithCapabilities<PluginV3, IPluginV3OneBuild, IPluginV3OneRuntime> {
 public:
  using WithCapabilities::WithCapabilities;

  const char* interface() const override { return "IPluginV3"; }

  Shapes output_shapes(const Shapes& inputs, const Shapes& values, Expressions& builder) override {
    Shapes outputs(output_count());
    require_success(build().getOutputShapes(inputs.data(), inputs.size(), values.data(),
                                            values.size(), outputs.data(), outputs.size(), builder),
                    "getOutputShapes");
    return outputs;
  }

  bool supports(int32_t position, const Tensors& all) override {
    return build().supportsFormatCombination(position, all.ranges.data(), all.inputs, all.outputs);
  }

  void configure(const Tensors& all) override {
    const DynamicPluginTensorDesc* const in = all.ranges.data();
    require_success(build().configurePlugin(in, all.inputs, in + all.inputs, all.outputs),
                    "configurePlugin");
  }

  size_t workspace_size(const Tensors& all) override {
    const DynamicPluginTensorDesc* const in = all.ranges.data();
    return build().getWorkspaceSize(in, all.inputs, in + all.inputs, all.outputs);
  }

  void initialize() override { throw Unsupported("an IPluginV3 runs only as an attached copy"); }

  std::unique_ptr<Plugin> attach() override {
    return wrap(runtime().attachToContext(&the<Context>()), "attachToContext");
  }

  void change_shapes(const Tensors& all) override {
    const PluginTensorDesc* const in = all.plain.data();
    require_success(runtime().onShapeChange(in, all.inputs, in + all.inputs, all.outputs),
                    "onShapeChange");
  }

  int32_t enqueue(const Tensors& all, const Pointers& to) override {
    return runtime().enqueue(all.plain.data(), all.plain.data() + all.inputs, to.tensors.data(),
                             to.tensors.data() + all.inputs, to.workspace, to.stream);
  }
};

#ifdef HOST_HAS_SAFE
class SafePlugin : public WithCapabilities<SafePlugin, safe::IPluginV3OneSafeBuild,
                                           safe::IPluginV3OneSafeRuntime> {
 public:
  using WithCapabilities::WithCapabilities;

  const char* interface() const override { return "IPluginV3OneSafe"; }

  Shapes output_shapes(const Shapes& inputs, const Shapes& values, Expressions& builder) override {
    if (!values.empty()) throw Unsupported("a safe plugin takes no shape inputs");
    if (std::string_view(build().getInterfaceInfo().kind) == "PLUGIN_V3ONE_SAFE_BUILDMSS") {
      Shapes outputs(output_count());
      require_success(static_cast<safe::IPluginV3OneSafeBuildMSS&>(build()).getSymbolicOutputShapes(
                          inputs.data(), inputs.size(), outputs.data(), outputs.size(), builder),
                      "getSymbolicOutputShapes");
      return outputs;
    }
    return at_each_shape(builder, inputs, [&](const std::vector<Dims>& in) {
      std::vector<Dims> out(output_count());
      require_success(build().getOutputShapes(in.data(), in.size(), out.data(), out.size()),
                      "getOutputShapes");
      return out;
    });
  }

  bool supports(int32_t position, const Tensors& all) override {
    return build().supportsFormatCombination(position, all.layouts.data(), all.inputs, all.outputs);
  }

  void configure(const Tensors& all) override {
    const safe::TensorDescriptor* const in = all.layouts.data();
    require_success(build().configurePlugin(in, all.inputs, in + all.inputs, all.outputs),
                    "configurePlugin");
  }

  size_t workspace_size(const Tensors& all) override {
    const safe::TensorDescriptor* const in = all.layouts.data();
    return build().getWorkspaceSize(in, all.inputs, in + all.inputs, all.outputs);
  }

  void initialize() override {
    if (!is_initialized_) {
      require_success(runtime().initResource(&the<SafeContext>()), "initResource");
    }
    is_initialized_ = true;
  }

  std::unique_ptr<Plugin> attach() override {
    initialize();
    std::unique_ptr<Plugin> copy = wrap(runtime().clone(), "clone");
    copy->initialize();
    return copy;
  }

  int32_t enqueue(const Tensors& all, const Pointers& to) override {
    return runtime().enqueue(all.layouts.data(), all.layouts.data() + all.inputs, to.tensors.data(),
                             to.tensors.data() + all.inputs, to.workspace, to.stream);
  }

 private:
  bool is_initialized_ = false;
};
#endif

}  // namespace host
