// Scale in each interface, with the interface as its version. Each is found in another way.
#include <NvInferSafeRuntime.h>

#include "scale.hpp"

using namespace nvinfer1;
namespace safe = nvinfer2::safe;

namespace {

bool is_plain(const PluginTensorDesc& tensor) {
  return tensor.type == DataType::kFLOAT && tensor.format == TensorFormat::kLINEAR;
}

template <class Self, class Core, class Build, class Runtime>
struct V3 : IPluginV3, Core, Build, Runtime {
  Scale scale;
  PluginField stored[2];
  PluginFieldCollection all{2, stored};

  IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
    if (type == PluginCapabilityType::kCORE) return static_cast<Core*>(this);
    if (type == PluginCapabilityType::kBUILD) return static_cast<Build*>(this);
    return static_cast<Runtime*>(this);
  }

  IPluginV3* clone() noexcept override {
    Self* const copy = new Self;
    copy->scale = scale;
    copy->scale.after_cloning();
    return copy;
  }

  const char* getPluginName() const noexcept override { return "Scale"; }
  const char* getPluginVersion() const noexcept override { return Self::kVersion; }
  const char* getPluginNamespace() const noexcept override { return ""; }
  int32_t getNbOutputs() const noexcept override { return 1; }

  int32_t getOutputDataTypes(DataType* out, int32_t, const DataType* in,
                             int32_t count) const noexcept override {
    out[0] = in[0];
    return count != 1;
  }

  const PluginFieldCollection* getFieldsToSerialize() noexcept override {
    stored[0] = {"gain", &scale.values[0], PluginFieldType::kINT32, 1};
    stored[1] = {"bias", &scale.values[1], PluginFieldType::kINT32, 1};
    return &all;
  }

  int32_t getNbTactics() noexcept override { return 2; }

  int32_t getValidTactics(int32_t* tactics, int32_t) noexcept override {
    tactics[0] = 3, tactics[1] = 7;
    return 0;
  }

  int32_t setTactic(int32_t tactic) noexcept override {
    return tactic != 3 && (tactic != 7 || has("bad tactic"));
  }
};

struct Standard : V3<Standard, IPluginV3OneCore, IPluginV3OneBuild, IPluginV3OneRuntime> {
  static constexpr const char* kVersion = "v3";
  using Range = DynamicPluginTensorDesc;

  int32_t getOutputShapes(const DimsExprs* in, int32_t, const DimsExprs*, int32_t, DimsExprs* out,
                          int32_t, IExprBuilder& builder) noexcept override {
    out[0] = in[0];
    if (in[0].nbDims != 2) return 1;
    if (has("static shape") && !in[0].d[0]->isConstant()) out[0].d[0] = builder.constant(1);
    return 0;
  }

  bool supportsFormatCombination(int32_t at, const Range* all, int32_t, int32_t) noexcept override {
    return is_plain(all[at].desc);
  }

  int32_t configurePlugin(const Range*, int32_t, const Range*, int32_t) noexcept override {
    return (has("builder only") || has("registers itself")) &&
           dlsym(RTLD_DEFAULT, "sp_take_log") == nullptr;
  }

  size_t getWorkspaceSize(const Range*, int32_t, const Range*, int32_t) const noexcept override {
    return Scale::kWorkspace;
  }

  IPluginV3* attachToContext(IPluginResourceContext*) noexcept override {
    auto* const copy = static_cast<Standard*>(clone());
    copy->scale.upload();
    return copy;
  }

  int32_t onShapeChange(const PluginTensorDesc* in, int32_t, const PluginTensorDesc*,
                        int32_t) noexcept override {
    return !Scale::accepts(in->dims.d[0], in->dims.d[1]);
  }

  int32_t enqueue(const PluginTensorDesc* in, const PluginTensorDesc*, const void* const* x,
                  void* const* y, void* workspace, cudaStream_t stream) noexcept override {
    return scale.enqueue(in->dims.d[0], in->dims.d[1], *x, *y, workspace, stream);
  }
};

struct Safe : V3<Safe, safe::IPluginV3OneSafeCore, safe::IPluginV3OneSafeBuild,
                 safe::IPluginV3OneSafeRuntime> {
  static constexpr const char* kVersion = "safe";
  using Tensor = safe::TensorDescriptor;

  int32_t getOutputShapes(const Dims* in, int32_t, Dims* out, int32_t) const noexcept override {
    out[0] = in[0];
    return in[0].nbDims != 2;
  }

  bool supportsFormatCombination(int32_t at, const Tensor* all, int32_t,
                                 int32_t) noexcept override {
    return all[at].dataType == DataType::kFLOAT && all[at].vectorizedDim == -1;
  }

  int32_t configurePlugin(const Tensor* in, int32_t, const Tensor*, int32_t) noexcept override {
    return !Scale::accepts(in->shape.d[0], in->shape.d[1]);
  }

  size_t getWorkspaceSize(const Tensor*, int32_t, const Tensor*, int32_t) const noexcept override {
    return Scale::kWorkspace;
  }

  int32_t initResource(const safe::ISafePluginResourceContext*) noexcept override {
    return scale.upload();
  }

  int32_t enqueue(const Tensor* in, const Tensor*, const void* const* x, void* const* y,
                  void* workspace, cudaStream_t stream) noexcept override {
    return scale.enqueue(in->shape.d[0], in->shape.d[1], *x, *y, workspace, stream);
  }
};

template <class Self, class Interface>
struct V2 : Interface {
  Scale scale;
  int64_t columns = 0;  // which an implicit batch has only from configurePlugin

  Interface* clone() const noexcept override {
    Self* const copy = new Self;
    copy->scale = scale, copy->columns = columns;
    copy->scale.after_cloning();
    return copy;
  }

  const char* getPluginType() const noexcept override { return "Scale"; }
  const char* getPluginVersion() const noexcept override { return Self::kVersion; }
  const char* getPluginNamespace() const noexcept override { return ""; }
  void setPluginNamespace(const char*) noexcept override {}
  int32_t getNbOutputs() const noexcept override { return 1; }
  int32_t initialize() noexcept override { return scale.upload(); }
  void terminate() noexcept override {}
  void destroy() noexcept override { delete this; }
  size_t getSerializationSize() const noexcept override { return has("long state") ? 8 : 16; }

  void serialize(void* to) const noexcept override {
    std::memcpy(to, scale.values, 8);
    std::memcpy(static_cast<char*>(to) + 8, &columns, 8);
  }

  DataType getOutputDataType(int32_t, const DataType* in, int32_t) const noexcept override {
    return in[0];
  }
};

struct Dynamic : V2<Dynamic, IPluginV2DynamicExt> {
  static constexpr const char* kVersion = "dynamic";
  using Tensor = PluginTensorDesc;

  DimsExprs getOutputDimensions(int32_t, const DimsExprs* in, int32_t count,
                                IExprBuilder&) noexcept override {
    return count == 1 && in->nbDims == 2 ? *in : DimsExprs{-1, {}};
  }

  bool supportsFormatCombination(int32_t at, const Tensor* all, int32_t,
                                 int32_t) noexcept override {
    return is_plain(all[at]);
  }

  void configurePlugin(const DynamicPluginTensorDesc*, int32_t, const DynamicPluginTensorDesc*,
                       int32_t) noexcept override {}

  size_t getWorkspaceSize(const Tensor*, int32_t, const Tensor*, int32_t) const noexcept override {
    return Scale::kWorkspace;
  }

  int32_t enqueue(const Tensor* in, const Tensor*, const void* const* x, void* const* y,
                  void* workspace, cudaStream_t stream) noexcept override {
    return scale.enqueue(in->dims.d[0], in->dims.d[1], *x, *y, workspace, stream);
  }
};

template <class Self, class Interface>
struct ImplicitBatch : V2<Self, Interface> {
  Dims getOutputDimensions(int32_t, const Dims* in, int32_t count) noexcept override {
    return count == 1 && in->nbDims == 1 ? *in : Dims{-1, {}};
  }

  size_t getWorkspaceSize(int32_t) const noexcept override { return Scale::kWorkspace; }

  int32_t enqueue(int32_t batch, const void* const* x, void* const* y, void* workspace,
                  cudaStream_t stream) noexcept override {
    return this->scale.enqueue(batch, this->columns, *x, *y, workspace, stream);
  }
};

struct Io : ImplicitBatch<Io, IPluginV2IOExt> {
  static constexpr const char* kVersion = "io";

  bool supportsFormatCombination(int32_t at, const PluginTensorDesc* all, int32_t,
                                 int32_t) const noexcept override {
    return is_plain(all[at]);
  }

  void configurePlugin(const PluginTensorDesc* in, int32_t, const PluginTensorDesc*,
                       int32_t) noexcept override {
    columns = in->dims.d[0];
  }
};

struct Ext : ImplicitBatch<Ext, IPluginV2Ext> {
  static constexpr const char* kVersion = "ext";

  bool supportsFormat(DataType type, TensorFormat format) const noexcept override {
    return is_plain({{}, type, format, 1});
  }

  void configurePlugin(const Dims* in, int32_t, const Dims*, int32_t, const DataType*,
                       const DataType*, const bool*, const bool*, TensorFormat,
                       int32_t) noexcept override {
    columns = in->d[0];
  }
};

template <class Plugin, class Interface>
struct Creator : Interface {
  const char* getPluginName() const noexcept override { return "Scale"; }
  const char* getPluginVersion() const noexcept override { return Plugin::kVersion; }
  const char* getPluginNamespace() const noexcept override { return ""; }
  const PluginFieldCollection* getFieldNames() noexcept override { return Scale::declared(); }

  static Plugin* create(const PluginFieldCollection* fields) {
    auto plugin = std::make_unique<Plugin>();
    return plugin->scale.read(*fields) ? plugin.release() : nullptr;
  }
};

template <class Plugin, class Interface>
struct V3Creator : Creator<Plugin, Interface> {
  IPluginV3* createPlugin(const char*, const PluginFieldCollection* fields,
                          TensorRTPhase phase) noexcept override {
    Plugin* const plugin = this->create(fields);
    if (plugin != nullptr && phase == TensorRTPhase::kRUNTIME) plugin->scale.after_restoring();
    return plugin;
  }
};

struct SafeCreator : V3Creator<Safe, safe::ISafePluginCreatorV3One> {
  safe::ISafeRecorder* getSafeRecorder() const noexcept override { return nullptr; }
  void setSafeRecorder(safe::ISafeRecorder&) noexcept override {}
};

template <class Plugin>
struct V2Creator : Creator<Plugin, IPluginCreator> {
  void setPluginNamespace(const char*) noexcept override {}

  IPluginV2* createPlugin(const char*, const PluginFieldCollection* fields) noexcept override {
    return this->create(fields);
  }

  IPluginV2* deserializePlugin(const char*, const void* state, size_t) noexcept override {
    Plugin* const plugin = new Plugin;
    std::memcpy(plugin->scale.values, state, 8);
    std::memcpy(&plugin->columns, static_cast<const char*>(state) + 8, 8);
    plugin->scale.after_restoring();
    return plugin;
  }
};

// TensorRT has a plugin of this name and version.
struct Namesake : V3Creator<Standard, IPluginCreatorV3One> {
  const char* getPluginName() const noexcept override { return "ROIAlign_TRT"; }
  const char* getPluginVersion() const noexcept override { return "2"; }
};

V3Creator<Standard, IPluginCreatorV3One> standard;

}  // namespace

const bool has_registered =
    has("registers itself") && getPluginRegistry()->registerCreator(standard, "");

using DynamicCreator = V2Creator<Dynamic>;
REGISTER_TENSORRT_PLUGIN(DynamicCreator);

extern "C" {

IPluginCreatorInterface* const* getCreators(int32_t& count) {
  static IPluginCreatorInterface* const all[] = {new Namesake, &standard};
  count = has_registered ? 0 : 2;
  return all;
}

void setLoggerFinder(ILoggerFinder*) {}

IPluginCreatorInterface* getSafetyPluginCreator(const char*, const char* name) {
  return name == std::string_view("Scale") ? new SafeCreator : nullptr;
}

bool initLibNvInferPlugins(void*, const char* name_space) {
  return getPluginRegistry()->registerCreator(*new V2Creator<Io>, name_space) &&
         getPluginRegistry()->registerCreator(*new V2Creator<Ext>, name_space);
}
}
