// Calls the safe library as the host never does: with descriptors that are partial or malformed,
// and with contexts that lack something. It runs the CPU kernels.
#include <cassert>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <vector>

// It uses std::string without including it.
#include <NvInferConsistency.h>

#include "cpu_kernels.cpp"

using namespace nvinfer2::safe;
using nvinfer1::PluginCapabilityType;
using nvinfer1::PluginFieldType;

extern "C" {
IPluginCreatorInterface* getSafetyPluginCreator(const char* name_space, const char* name);
consistency::IPluginChecker* getPluginChecker(const char* name);
}

namespace {

struct Recorder : ISafeRecorder {
  int32_t getNbErrors() const noexcept override { return 0; }
  ErrorCode getErrorCode(int32_t) const noexcept override { return code; }
  ErrorDesc getErrorDesc(int32_t) const noexcept override { return text.c_str(); }
  bool hasOverflowed() const noexcept override { return false; }
  void clear() noexcept override {}
  RefCount incRefCount() noexcept override { return 1; }
  RefCount decRefCount() noexcept override { return 1; }
  bool reportError(ErrorCode given, ErrorDesc message) noexcept override {
    code = given;
    text = message;
    return true;
  }
  bool said(const char* words) const { return text.find(words) != std::string::npos; }

  ErrorCode code = ErrorCode::kSUCCESS;
  std::string text;
};

struct FullAllocator : ISafeMemAllocator {
  void* allocate(uint64_t, uint64_t, MemoryPlacement, MemoryUsage,
                 ISafeRecorder&) noexcept override {
    return nullptr;
  }
  bool deallocate(void*, MemoryPlacement, ISafeRecorder&) noexcept override { std::abort(); }
};

struct Context : ISafePluginResourceContext {
  ISafeMemAllocator* getSafeMemAllocator() const noexcept override { return allocator; }
  ISafeRecorder* getSafeRecorder() const noexcept override { return recorder; }
  RuntimeErrorInformation* getRuntimeErrorInformation() const noexcept override { return errors; }

  ISafeMemAllocator* allocator = nullptr;
  ISafeRecorder* recorder = nullptr;
  RuntimeErrorInformation* errors = nullptr;
};

const int32_t kOnes[] = {1, 1}, kZeros[] = {0, 0};
const float kWeights[] = {1, 1};
const PluginField kPool[] = {{"kernel_shape", kOnes, PluginFieldType::kINT32, 2},
                             {"strides", kOnes, PluginFieldType::kINT32, 2},
                             {"pads", kZeros, PluginFieldType::kINT32, 2}};
const PluginField kNorm[] = {{"type_id", kZeros, PluginFieldType::kINT32, 1},
                             {"gamma", kWeights, PluginFieldType::kFLOAT32, 2},
                             {"beta", kWeights, PluginFieldType::kFLOAT32, 2}};

std::unique_ptr<ISafePluginCreatorV3One> creator_of(const char* name) {
  return std::unique_ptr<ISafePluginCreatorV3One>(
      static_cast<ISafePluginCreatorV3One*>(getSafetyPluginCreator("", name)));
}

// It outlives its creator.
struct Plugin {
  Plugin(const char* name, const PluginField* fields) {
    const auto creator = creator_of(name);
    const PluginFieldCollection collection{3, fields};
    creator->setSafeRecorder(recorder);
    plugin.reset(creator->createPlugin("layer", &collection, TensorRTPhase::kBUILD));
  }
  IPluginV3OneSafeBuildMSS& building() {
    return dynamic_cast<IPluginV3OneSafeBuildMSS&>(
        *plugin->getCapabilityInterface(PluginCapabilityType::kBUILD));
  }
  IPluginV3OneSafeRuntime& running() {
    return dynamic_cast<IPluginV3OneSafeRuntime&>(
        *plugin->getCapabilityInterface(PluginCapabilityType::kRUNTIME));
  }

  Recorder recorder;
  std::unique_ptr<IPluginV3> plugin;
};

// The example of NvInferSafeRuntime.h: [1, 10, 3, 4] as HWC8.
TensorDescriptor vectorised() {
  TensorDescriptor tensor;
  tensor.userShape = {4, {1, 10, 3, 4}};
  tensor.shape = {5, {1, 2, 8, 3, 4}};
  tensor.stride = {5, {192, 8, 1, 64, 16}};
  tensor.componentsPerVector = 8;
  tensor.vectorizedDim = 1;
  tensor.dataType = DataType::kHALF;
  tensor.bytesPerComponent = 2;
  tensor.sizeInBytes = 384;
  return tensor;
}

// All that a builder may say.
TensorDescriptor proposed() {
  TensorDescriptor tensor;
  tensor.shape = {4, {1, 2, 1, 3}};
  return tensor;
}

TensorDescriptor linear() {
  TensorDescriptor tensor = proposed();
  tensor.stride = {4, {6, 3, 3, 1}};
  tensor.bytesPerComponent = 4;
  tensor.sizeInBytes = 24;
  return tensor;
}

// A pool of 1 x 1 gives its input.
bool is_valid(const TensorDescriptor& input, const TensorDescriptor& output) {
  const std::unique_ptr<consistency::IPluginChecker> checker(getPluginChecker("MaxPoolPlugin1"));
  PluginFieldCollection fields{3, kPool};
#ifdef NV_INFER_PLUGIN_CHECKER_POINTER_COUNT_API
  assert(!checker->validate(nullptr, 1, &output, 1, &fields));
  assert(!checker->validate(&input, (int64_t{1} << 32) + 1, &output, 1, &fields));
  assert(!checker->validate(&input, -1, &output, 1, &fields));
  return checker->validate(&input, 1, &output, 1, &fields);
#else
  assert(!checker->validate({input}, {output}, nullptr));
  return checker->validate({input}, {output}, &fields);
#endif
}

using Edit = std::function<void(TensorDescriptor&)>;

void expect(bool is_due, const TensorDescriptor& whole, const std::vector<Edit>& edits) {
  for (const Edit& edit : edits) {
    TensorDescriptor edited = whole;
    edit(edited);
    assert(is_valid(edited, whole) == is_due && is_valid(whole, edited) == is_due);
    assert(is_valid(edited, edited) == is_due);
  }
}

void check_descriptors() {
  for (const TensorDescriptor& whole : {linear(), vectorised()}) {
    expect(true, whole,
           {[](auto&) {}, [](auto& one) { one.stride.d[0] = 0; },
            [](auto& one) { one.sizeInBytes = 4096; },
            [](auto& one) { one.memPlacement = MemoryPlacement::kGPU; }});
    expect(
        false, whole,
        {[](auto& one) { one.stride = {-1, {}}; }, [](auto& one) { one.stride.d[1] += 1; },
         [](auto& one) { one.stride.d[3] = -1; }, [](auto& one) { one.shape.nbDims = -1; },
         [](auto& one) { one.shape.nbDims = one.stride.nbDims = 10; },
         [](auto& one) { one.shape.d[0] = -1; }, [](auto& one) { one.shape.d[0] = INT64_MAX; },
         [](auto& one) { one.sizeInBytes -= 1; }, [](auto& one) { one.bytesPerComponent = 1; },
         [](auto& one) { one.componentsPerVector = 0; },
         [](auto& one) { one.componentsPerVector = 4; }, [](auto& one) { one.vectorizedDim = 2; },
         [](auto& one) { one.dataType = DataType::kINT4; },
         [](auto& one) { one.memPlacement = MemoryPlacement::kCPU; }});
  }
  expect(false, vectorised(),
         {[](auto& one) { one.userShape = {-1, {}}; }, [](auto& one) { one.userShape.d[1] = 17; },
          [](auto& one) { one.userShape.d[3] = 5; },
          [](auto& one) { one.stride = {5, {192, 96, 1, 32, 8}}; }});  // in blocks of 8
}

void check_names() {
  const std::string norm = "CustomSkipLayerNormPluginDynamic";
  assert(std::strcmp(creator_of((norm + "5").c_str())->getPluginVersion(), "5") == 0);
  assert(std::strcmp(creator_of(norm.c_str())->getPluginVersion(), "6") == 0);
  for (const char* name : {"ROIAlign_TRT3", "ROIAlign", "", static_cast<const char*>(nullptr)}) {
    assert(creator_of(name) == nullptr && getPluginChecker(name) == nullptr);
  }
  assert(getSafetyPluginCreator(nullptr, "MaxPoolPlugin") == nullptr);
}

void check_a_builder_that_gives_no_strides() {
  Plugin pool("MaxPoolPlugin", kPool);
  TensorDescriptor tensors[] = {proposed(), proposed()}, bare[2], wide[] = {vectorised(), {}};
  for (const int32_t position : {0, 1}) {
    assert(pool.building().supportsFormatCombination(position, tensors, 1, 1));
    assert(pool.building().supportsFormatCombination(position, bare, 1, 1));
  }
  assert(pool.building().supportsFormatCombination(0, wide, 1, 1));
  wide[0].stride = {-1, {}};
  assert(!pool.building().supportsFormatCombination(0, wide, 1, 1) && pool.recorder.text.empty());
  assert(pool.building().configurePlugin(bare, 1, bare, 1) != 0);
  assert(pool.building().configurePlugin(tensors, 1, tensors + 1, 1) == 0);

  RuntimeErrorInformation errors;
  Recorder graphs;
  Context context;
  context.errors = &errors;
  context.recorder = &graphs;
  assert(pool.running().initResource(&context) == 0);  // without weights, no allocator is needed
  alignas(256) static char workspace[1 << 16];
  assert(pool.building().getWorkspaceSize(tensors, 1, tensors + 1, 1) <= sizeof workspace);
  float x[] = {1, 2, 3, 4, 5, 6}, y[6] = {};
  void* const buffers[] = {x, y};
  assert(pool.running().enqueue(tensors, tensors, buffers, buffers + 1, workspace, nullptr) != 0);
  assert(graphs.code == ErrorCode::kINVALID_CONFIG && graphs.said("input 0 has strides"));
  const TensorDescriptor whole = linear();
  assert(pool.running().enqueue(&whole, &whole, buffers, buffers + 1, workspace, nullptr) == 0);
  assert(std::memcmp(x, y, sizeof x) == 0 && errors.bitMask == 0);
}

void check_contexts_that_lack_something() {
  Plugin norm("CustomSkipLayerNormPluginDynamic6", kNorm);
  RuntimeErrorInformation errors;
  FullAllocator allocator;
  Context context;
  assert(norm.running().initResource(nullptr) != 0 && norm.recorder.said("context is null"));
  assert(norm.running().initResource(&context) != 0 && norm.recorder.said("runtime errors"));
  context.errors = &errors;
  assert(norm.running().initResource(&context) != 0 && norm.recorder.said("allocator"));
  context.allocator = &allocator;
  context.recorder = &norm.recorder;
  assert(norm.running().initResource(&context) != 0 && norm.recorder.said("no device memory"));
  assert(norm.running().enqueue(nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) != 0);
  assert(norm.recorder.code == ErrorCode::kINVALID_STATE);
}

}  // namespace

int main() {
  check_descriptors();
  check_names();
  check_a_builder_that_gives_no_strides();
  check_contexts_that_lack_something();
}
