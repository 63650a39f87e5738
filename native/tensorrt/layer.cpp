#include "tensorrt/layer.hpp"

namespace sp::tensorrt {

sp_status Layer::create(const nvinfer1::PluginFieldCollection* given, bool is_stored) {
  FieldList fields;
  SP_RETURN_IF_REFUSED(read_collection(given, is_stored, reporter_, fields));
  SP_RETURN_IF_REFUSED(create_state(fields, &reporter_.recorder, state_));
  SP_RETURN_IF_REFUSED(check_counts(fields.input_count, output_count()));
  input_count_ = fields.input_count;
  reserved_bytes_ = fields.workspace_bytes;
  return copy_fields(fields);
}

sp_status Layer::create_like(const Layer& other) {
  state_ = other.state_;
  input_count_ = other.input_count_;
  tactic_ = other.tactic_;
  reserved_bytes_ = other.reserved_bytes_;
  return copy_fields(other.fields_.all());
}

sp_status Layer::set_recorder(const sp_recorder& recorder) {
  reporter_.recorder = recorder;
  return create_state(fields_.all(), &recorder, state_);
}

int32_t Layer::output_count() const {
  int32_t count = 0;
  sp_output_count(state_.get(), &count);
  return count;
}

sp_status Layer::check_counts(int32_t input_count, int32_t output_count) const {
  if (input_count >= 0 && output_count >= 0 && input_count <= kMaxTensors - output_count) {
    return SP_OK;
  }
  return reporter_.refuse(SP_BAD_ARGUMENT, "it cannot have ", input_count, " inputs and ",
                          output_count, " outputs");
}

bool Layer::supports_format(const Tensors& tensors, int32_t position) const {
  int32_t is_supported = 0;
  sp_supports_format(state_.get(), position, tensors.list, tensors.input_count, &is_supported);
  return is_supported != 0;
}

int32_t Layer::tactic_count() const {
  int32_t count = 0;
  sp_tactic_count(state_.get(), sp_cuda_backend(), &count);
  return count;
}

sp_status Layer::set_tactic(int32_t tactic) {
  if (tactic < 0 || tactic > tactic_count()) {
    return reporter_.refuse(SP_BAD_ARGUMENT, "the tactic is ", tactic, ", but must be 0 to ",
                            tactic_count());
  }
  tactic_ = tactic;
  return SP_OK;
}

sp_status Layer::configure(const Tensors& tensors) {
  SP_RETURN_IF_REFUSED(
      sp_configure(state_.get(), tensors.list, tensors.input_count, sp_cuda_backend(), 1));
  if (!state_.has_outputs(tensors.list + tensors.input_count, tensors.output_count)) {
    return reporter_.refuse(SP_BAD_TENSOR, kWrongOutputs);
  }
  input_count_ = tensors.input_count;
  return sp_set_tactic(state_.get(), tactic_);
}

sp_status Layer::enqueue(const Tensors& tensors, const Buffers& buffers, void* stream,
                         decltype(sp_enqueue)* entry_point) {
  SP_RETURN_IF_REFUSED(configure(tensors));
  sp_launch launch{};
  launch.inputs = buffers.inputs;
  launch.input_count = tensors.input_count;
  launch.weights = buffers.weights;
  launch.weight_count = weights().count;
  launch.outputs = buffers.outputs;
  launch.output_count = tensors.output_count;
  launch.workspace = buffers.workspace;
  sp_workspace_size(state_.get(), &launch.workspace_bytes);
  if (reserved_bytes_ && launch.workspace_bytes > *reserved_bytes_) {
    return reporter_.refuse(SP_BAD_ARGUMENT, "the workspace needs ",
                            static_cast<int64_t>(launch.workspace_bytes),
                            " bytes, and the engine has ", static_cast<int64_t>(*reserved_bytes_),
                            "; workspace_bytes must not shrink as a shape grows");
  }
  launch.fault_word = buffers.fault_word;
  launch.stream = stream;
  return entry_point(state_.get(), &launch);
}

sp_status Layer::create_state(const FieldList& fields, const sp_recorder* recorder,
                              State& state) const {
  return sp_create(state.get(), SP_PLUGIN_BYTES, identity_.name, identity_.version, fields.fields,
                   fields.count, recorder);
}

sp_status Layer::copy_fields(const FieldList& fields) {
  if (fields_.copy(identity_, fields)) return SP_OK;
  return reporter_.refuse(SP_BAD_FIELD, "there is no memory for the fields");
}

}  // namespace sp::tensorrt
