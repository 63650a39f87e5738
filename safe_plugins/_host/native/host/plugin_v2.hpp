// IPluginV2 and its three extensions. All but IPluginV2DynamicExt have an implicit batch: TensorRT
// hides the first dimension from them, and passes its extent to enqueue.
#pragma once

#include "plugin.hpp"

namespace host {

class PluginV2 : public Plugin {
 public:
  static std::unique_ptr<PluginV2> wrap(IPluginV2* plugin, const char* method);

  PluginV2(IPluginV2* plugin, PluginVersion version) : plugin_(plugin), version_(version) {}

  ~PluginV2() override {
    if (is_attached_) as<IPluginV2Ext>().detachFromContext();
    if (is_initialized_) plugin_->terminate();
    plugin_->destroy();
  }

  std::unique_ptr<Plugin> clone() override { return wrap(plugin_->clone(), "clone"); }

  std::vector<DataType> output_types(const std::vector<DataType>& inputs) override {
    if (inputs.empty()) throw Unsupported("an IPluginV2 needs an input");
    std::vector<DataType> outputs(output_count(), inputs[0]);
    for (size_t index = 0; is_extended() && index < outputs.size(); ++index) {
      outputs[index] = as<IPluginV2Ext>().getOutputDataType(index, inputs.data(), inputs.size());
    }
    return outputs;
  }

  void serialize(Writer& reply) override {
    constexpr size_t kGuardBytes = 4096;
    constexpr char kGuard = 0x5A;
    const size_t bytes = plugin_->getSerializationSize();
    if (bytes > INT32_MAX) throw Refused("getSerializationSize returned " + std::to_string(bytes));
    std::string state(bytes + kGuardBytes, kGuard);
    plugin_->serialize(state.data());
    if (state.find_first_not_of(kGuard, bytes) != std::string::npos) {
      throw Refused("serialize wrote more than getSerializationSize");
    }
    const PluginField field("", state.data(), PluginFieldType::kUNKNOWN, bytes);
    const PluginFieldCollection all{1, &field};
    write_fields(reply, &all, true);
  }

  void initialize() override {
    initialize_for_engine();
    attach_in_place();
  }

  // A context's clone shares what the engine's plugin set up, and is not initialised again.
  std::unique_ptr<Plugin> attach() override {
    initialize_for_engine();
    std::unique_ptr<PluginV2> copy = wrap(plugin_->clone(), "clone");
    if (!is_extended()) copy->initialize_for_engine();  // these have no attachToContext
    copy->attach_in_place();
    return copy;
  }

 protected:
  template <class Interface>
  Interface& as() const {
    return *static_cast<Interface*>(plugin_);
  }

  bool is_extended() const { return version_ != PluginVersion::kV2; }
  int32_t output_count() const { return checked_output_count(plugin_->getNbOutputs()); }

  IPluginV2* plugin_;
  PluginVersion version_;

 private:
  void initialize_for_engine() {
    if (!is_initialized_) require_success(plugin_->initialize(), "initialize");
    is_initialized_ = true;
  }

  // Since version 10, TensorRT passes no cuDNN or cuBLAS handle by default.
  void attach_in_place() {
    if (!is_extended() || is_attached_) return;
    as<IPluginV2Ext>().attachToContext(nullptr, nullptr, &the<Allocator>());
    is_attached_ = true;
  }

  bool is_initialized_ = false, is_attached_ = false;
};

class DynamicPlugin : public PluginV2 {
 public:
  using PluginV2::PluginV2;

  const char* interface() const override { return "IPluginV2DynamicExt"; }

  Shapes output_shapes(const Shapes& inputs, const Shapes& values, Expressions& builder) override {
    if (!values.empty()) throw Unsupported("an IPluginV2 takes no shape inputs");
    Shapes outputs;
    for (int32_t index = 0; index < output_count(); ++index) {
      outputs.push_back(self().getOutputDimensions(index, inputs.data(), inputs.size(), builder));
    }
    return outputs;
  }

  bool supports(int32_t position, const Tensors& all) override {
    return self().supportsFormatCombination(position, all.plain.data(), all.inputs, all.outputs);
  }

  void configure(const Tensors& all) override {
    const DynamicPluginTensorDesc* const in = all.ranges.data();
    self().configurePlugin(in, all.inputs, in + all.inputs, all.outputs);
  }

  size_t workspace_size(const Tensors& all) override {
    std::vector<PluginTensorDesc> largest = all.plain;
    for (size_t index = 0; index < largest.size(); ++index) {
      largest[index].dims = all.ranges[index].max;
    }
    return self().getWorkspaceSize(largest.data(), all.inputs, &largest[all.inputs], all.outputs);
  }

  void change_shapes(const Tensors& all) override { configure(all); }

  int32_t enqueue(const Tensors& all, const Pointers& to) override {
    return self().enqueue(all.plain.data(), all.plain.data() + all.inputs, to.tensors.data(),
                          to.tensors.data() + all.inputs, to.workspace, to.stream);
  }

 private:
  IPluginV2DynamicExt& self() const { return as<IPluginV2DynamicExt>(); }
};

class ImplicitBatchPlugin : public PluginV2 {
 public:
  using PluginV2::PluginV2;

  const char* interface() const override {
    return has_io_formats() ? "IPluginV2IOExt" : is_extended() ? "IPluginV2Ext" : "IPluginV2";
  }

  Shapes output_shapes(const Shapes& inputs, const Shapes& values, Expressions& builder) override {
    if (!values.empty()) throw Unsupported("an IPluginV2 takes no shape inputs");
    for (const DimsExprs& input : inputs) {
      for (int32_t axis = 1; axis < input.nbDims; ++axis) {
        if (!input.d[axis]->isConstant()) throw Unsupported("only an implicit batch may vary");
      }
    }
    return at_each_shape(builder, inputs, [&](std::vector<Dims> in) {
      const int64_t batch = in.at(0).d[0];
      for (Dims& dims : in) {
        if (dims.nbDims < 1 || dims.d[0] != batch) {
          throw Unsupported("the inputs do not share their implicit batch");
        }
        dims = without_batch(dims);
      }
      std::vector<Dims> out;
      for (int32_t index = 0; index < output_count(); ++index) {
        out.push_back(with_batch(batch, plugin_->getOutputDimensions(index, in.data(), in.size())));
      }
      return out;
    });
  }

  bool supports(int32_t position, const Tensors& all) override {
    if (has_io_formats()) {
      return as<IPluginV2IOExt>().supportsFormatCombination(position, items(all).data(), all.inputs,
                                                            all.outputs);
    }
    const PluginTensorDesc &tensor = all.plain[position], &shared = shared_format(all);
    if (tensor.type == DataType::kINT32 && &tensor != &shared) {
      return tensor.format == TensorFormat::kLINEAR;
    }
    return tensor.type == shared.type && tensor.format == shared.format &&
           plugin_->supportsFormat(tensor.type, tensor.format);
  }

  void configure(const Tensors& all) override {
    const std::vector<PluginTensorDesc> in = items(all);
    if (has_io_formats()) {
      as<IPluginV2IOExt>().configurePlugin(in.data(), all.inputs, &in[all.inputs], all.outputs);
      return;
    }
    std::vector<Dims> dims;
    std::vector<DataType> types;
    for (const PluginTensorDesc& tensor : in) {
      dims.push_back(tensor.dims);
      types.push_back(tensor.type);
    }
    const PluginTensorDesc& shared = shared_format(all);
    if (is_extended()) {
      const auto is_broadcast = std::make_unique<bool[]>(in.size());
      as<IPluginV2Ext>().configurePlugin(dims.data(), all.inputs, &dims[all.inputs], all.outputs,
                                         types.data(), &types[all.inputs], is_broadcast.get(),
                                         is_broadcast.get(), shared.format, max_batch(all));
    } else {
      plugin_->configureWithFormat(dims.data(), all.inputs, &dims[all.inputs], all.outputs,
                                   shared.type, shared.format, max_batch(all));
    }
  }

  size_t workspace_size(const Tensors& all) override {
    return plugin_->getWorkspaceSize(max_batch(all));
  }

  int32_t enqueue(const Tensors& all, const Pointers& to) override {
    return plugin_->enqueue(max_batch(all), to.tensors.data(), to.tensors.data() + all.inputs,
                            to.workspace, to.stream);
  }

 private:
  bool has_io_formats() const { return version_ == PluginVersion::kV2_IOEXT; }
  static int32_t max_batch(const Tensors& all) { return all.ranges[0].max.d[0]; }

  // Without IOExt, every tensor but the int32 ones has one type and format.
  static const PluginTensorDesc& shared_format(const Tensors& all) {
    for (const PluginTensorDesc& tensor : all.plain) {
      if (tensor.type != DataType::kINT32) return tensor;
    }
    return all.plain[0];
  }

  static Dims without_batch(const Dims& dims) {
    Dims item{dims.nbDims - 1, {}};
    std::copy_n(dims.d + 1, std::max(item.nbDims, 0), item.d);
    return item;
  }

  static Dims with_batch(int64_t batch, const Dims& item) {
    if (item.nbDims < 0 || item.nbDims >= Dims::MAX_DIMS) {
      throw Refused("getOutputDimensions gave the rank " + std::to_string(item.nbDims));
    }
    Dims dims{item.nbDims + 1, {batch}};
    std::copy_n(item.d, item.nbDims, dims.d + 1);
    return dims;
  }

  static std::vector<PluginTensorDesc> items(const Tensors& all) {
    std::vector<PluginTensorDesc> tensors = all.plain;
    for (PluginTensorDesc& tensor : tensors) tensor.dims = without_batch(tensor.dims);
    return tensors;
  }
};

inline std::unique_ptr<PluginV2> PluginV2::wrap(IPluginV2* plugin, const char* method) {
  const int32_t top_byte = require_result(plugin, method)->getTensorRTVersion() >> 24;
  const auto version = static_cast<PluginVersion>(top_byte & 3);
  if (version == PluginVersion::kV2_DYNAMICEXT) {
    return std::make_unique<DynamicPlugin>(plugin, version);
  }
  return std::make_unique<ImplicitBatchPlugin>(plugin, version);
}

}  // namespace host
