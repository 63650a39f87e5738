// What TensorRT's consistency checker calls for each plugin layer of a safe engine.
#include <algorithm>
#include <new>
#include <string>
#include <vector>

// It uses std::string without including it.
#include <NvInferConsistency.h>

#include "tensorrt/safe/descriptors.hpp"
#include "tensorrt/safe/lookup.hpp"
#include "tensorrt/safe/runtime_plugin.hpp"

namespace sp::tensorrt::safe {
namespace {

using nvinfer1::PluginFieldCollection;
using nvinfer2::safe::consistency::IPluginChecker;

// Any count that is out of range stays so.
template <class Count>
int32_t narrowed(Count count) {
  return static_cast<int32_t>(std::min<uint64_t>(static_cast<uint64_t>(count), kMaxTensors + 1));
}

// The fields may be a model's or an engine's. A checker is given no recorder.
template <class Count>
sp_status check(const Identity& identity, const TensorDescriptor* inputs, Count given_inputs,
                const TensorDescriptor* outputs, Count given_outputs,
                const PluginFieldCollection* fields) {
  const int32_t input_count = narrowed(given_inputs), output_count = narrowed(given_outputs);
  Layer layer(identity, kDefaultRecorder);
  SP_RETURN_IF_REFUSED(layer.create(fields, is_stored(fields)));
  SP_RETURN_IF_REFUSED(layer.check_counts(input_count, output_count));
  if (is_stored(fields) && layer.input_count() != input_count) {
    return layer.reporter().refuse(SP_CORRUPT_STATE, "it was stored with ", layer.input_count(),
                                   " inputs, but has ", input_count);
  }
  Descriptors descriptors(input_count, output_count);
  SP_RETURN_IF_REFUSED(descriptors.add_all(inputs, outputs, Stage::built, layer.reporter()));
  return layer.configure(descriptors.tensors_for(layer));
}

[[maybe_unused]] sp_status check(const Identity& identity,
                                 const std::vector<TensorDescriptor>& inputs,
                                 const std::vector<TensorDescriptor>& outputs,
                                 const PluginFieldCollection* fields) {
  return check(identity, inputs.data(), inputs.size(), outputs.data(), outputs.size(), fields);
}

// TensorRT 11.1 passes two vectors, and 11.3 a pointer and a count for each. So the parameters are
// taken from the header's own declaration.
template <class Declaration>
class Checker;

template <class... Parameters>
class Checker<bool (IPluginChecker::*)(Parameters...) noexcept> final : public IPluginChecker {
 public:
  explicit Checker(const Identity& identity) : identity_(identity) {}

  bool validate(Parameters... arguments) noexcept override {
    return check(identity_, arguments...) == SP_OK;
  }

 private:
  Identity identity_;
};

}  // namespace

// The caller owns the result.
extern "C" [[gnu::visibility("default")]] IPluginChecker* getPluginChecker(
    const char* name) noexcept {
  const auto identity = find_identity(name, "");
  if (!identity) return nullptr;
  return new (std::nothrow) Checker<decltype(&IPluginChecker::validate)>(*identity);
}

}  // namespace sp::tensorrt::safe
