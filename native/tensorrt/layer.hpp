// One layer of an engine, in the terms of the C interface. The standard and the safe plugin each
// translate TensorRT's calls into these. Nothing here throws, and only creation allocates.
#pragma once

#include <NvInferRuntime.h>

#include "core/limits.hpp"
#include "core/report.hpp"
#include "tensorrt/fields.hpp"
#include "tensorrt/state.hpp"

namespace sp::tensorrt {

// The inputs, then the outputs. They live on the stack, so that running allocates nothing.
struct Tensors {
  int32_t input_count;
  int32_t output_count;
  sp_tensor list[kMaxTensors] = {};

  int32_t count() const { return input_count + output_count; }
};

// On the device, and in the order of the C interface.
struct Buffers {
  const void* const* inputs;
  const void* const* weights;
  void* const* outputs;
  void* workspace;
  uint32_t* fault_word;
};

class Layer {
 public:
  Layer(const Identity& identity, const sp_recorder& recorder)
      : identity_(identity), reporter_{recorder, identity.name} {}

  sp_status create(const nvinfer1::PluginFieldCollection* given, bool is_stored);
  sp_status create_like(const Layer& other);
  sp_status set_recorder(const sp_recorder& recorder);

  const Identity& identity() const { return identity_; }
  const Reporter& reporter() const { return reporter_; }
  const FieldList& weights() const { return fields_.weights(); }
  // Zero until it is configured, or restored from a safe engine.
  int32_t input_count() const { return input_count_; }
  int32_t output_count() const;

  const nvinfer1::PluginFieldCollection* stored_fields(bool with_input_count) {
    return fields_.stored(reserved_bytes_ ? &*reserved_bytes_ : nullptr,
                          with_input_count ? &input_count_ : nullptr);
  }

  // Whether a Tensors can hold them. Ask before filling one.
  sp_status check_counts(int32_t input_count, int32_t output_count) const;

  // Building. Nothing here calls CUDA.

  sp_status output_types(const nvinfer1::DataType* inputs, int32_t input_count,
                         nvinfer1::DataType* outputs, int32_t output_count) const;
  sp_status output_shapes(const nvinfer1::DimsExprs* inputs, int32_t input_count,
                          nvinfer1::DimsExprs* outputs, int32_t output_count,
                          nvinfer1::IExprBuilder& expressions) const;
  bool supports_format(const Tensors& tensors, int32_t position) const;

  // A vectorised format may suit only some shapes, and a refusal later would end the build. So at
  // such a position, the inputs should also be tried.
  static bool needs_trial(const Tensors& tensors, int32_t position);

  struct Trial {
    sp_status status;
    size_t workspace_bytes;
  };
  enum class Refusals { reported, silent };
  // Configures a copy for the inputs.
  Trial try_inputs(const Tensors& tensors, Refusals refusals) const;

  // What to tell TensorRT, which asks a clone for each profile and then stores that clone. A user's
  // size may not grow with the shapes as ours do, so it is kept, and enqueue refuses to pass it.
  size_t reserve_workspace(size_t bytes) const;

  // TensorRT reserves 0, and takes the first of these when it cannot time them. That one launches
  // as 0 does.
  int32_t tactic_count() const;
  sp_status list_tactics(int32_t* tactics, int32_t count) const;

  // Running.

  // It may come before any shape, and holds for later ones, and in clones.
  sp_status set_tactic(int32_t tactic);
  // Applies every rule, to the outputs too.
  sp_status configure(const Tensors& tensors);
  // Configures first: these tensors are the ones that the buffers fit, and it is only arithmetic.
  sp_status enqueue(const Tensors& tensors, const Buffers& buffers, void* stream,
                    decltype(sp_enqueue)* entry_point);

 private:
  sp_status create_state(const FieldList& fields, const sp_recorder* recorder, State& state) const;
  sp_status copy_fields(const FieldList& fields);

  Identity identity_;
  Reporter reporter_;
  Fields fields_;
  State state_;
  int32_t input_count_ = 0;
  int32_t tactic_ = 0;
  mutable std::optional<size_t> reserved_bytes_;  // TensorRT's getWorkspaceSize is const
};

}  // namespace sp::tensorrt
