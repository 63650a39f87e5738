// The part of a Layer that only a builder calls. The safe runtime's library goes without it.
#include <algorithm>
#include <numeric>

#include "tensorrt/layer.hpp"

namespace sp::tensorrt {
namespace {

using namespace nvinfer1;

static_assert(Dims::MAX_DIMS == SP_MAX_RANK);

// The C interface knows an expression by a 64-bit handle, which here is its address.
int64_t to_handle(const IDimensionExpr* expression) {
  return reinterpret_cast<intptr_t>(expression);
}

const IDimensionExpr* to_expression(int64_t handle) {
  return reinterpret_cast<const IDimensionExpr*>(static_cast<intptr_t>(handle));
}

int64_t make_constant(void* builder, int64_t value) {
  return to_handle(static_cast<IExprBuilder*>(builder)->constant(value));
}

int64_t make_field(void* builder, const char*, int32_t, int64_t value) {
  return make_constant(builder, value);
}

int64_t make_operation(void* builder, sp_operation operation, int64_t left, int64_t right) {
  return to_handle(static_cast<IExprBuilder*>(builder)->operation(
      static_cast<DimensionOperation>(operation), *to_expression(left), *to_expression(right)));
}

}  // namespace

sp_status Layer::output_types(const DataType* inputs, int32_t input_count, DataType* outputs,
                              int32_t output_count) const {
  SP_RETURN_IF_REFUSED(check_counts(input_count, output_count));
  sp_type given[kMaxTensors] = {}, expected[kMaxTensors] = {};
  for (int32_t i = 0; i < input_count; ++i) given[i] = static_cast<sp_type>(inputs[i]);
  const sp_status status =
      sp_output_types(state_.get(), given, input_count, expected, output_count);
  for (int32_t i = 0; i < output_count; ++i) outputs[i] = static_cast<DataType>(expected[i]);
  return status;
}

sp_status Layer::output_shapes(const DimsExprs* inputs, int32_t input_count, DimsExprs* outputs,
                               int32_t output_count, IExprBuilder& expressions) const {
  SP_RETURN_IF_REFUSED(check_counts(input_count, output_count));
  sp_shape given[kMaxTensors] = {}, expected[kMaxTensors] = {};
  for (int32_t i = 0; i < input_count; ++i) {
    given[i].rank = inputs[i].nbDims;
    std::transform(inputs[i].d, inputs[i].d + std::clamp(inputs[i].nbDims, 0, Dims::MAX_DIMS),
                   given[i].extents, to_handle);
  }
  const sp_shape_builder builder{&expressions, make_constant, make_field, make_operation};
  const sp_status status =
      sp_output_shapes(state_.get(), &builder, given, input_count, expected, output_count);
  for (int32_t i = 0; i < output_count; ++i) {
    outputs[i].nbDims = expected[i].rank;
    std::transform(expected[i].extents, expected[i].extents + expected[i].rank, outputs[i].d,
                   to_expression);
  }
  return status;
}

bool Layer::needs_trial(const Tensors& tensors, int32_t position) {
  return position == tensors.input_count - 1 &&
         std::any_of(tensors.list, tensors.list + tensors.input_count,
                     [](const sp_tensor& tensor) { return tensor.format != SP_LINEAR; });
}

Layer::Trial Layer::try_inputs(const Tensors& tensors, Refusals refusals) const {
  State state = state_;
  Trial trial{refusals == Refusals::silent ? create_state(fields_.all(), nullptr, state) : SP_OK,
              0};
  if (trial.status == SP_OK) {
    trial.status =
        sp_configure(state.get(), tensors.list, tensors.input_count, sp_cuda_backend(), 1);
  }
  if (trial.status == SP_OK) sp_workspace_size(state.get(), &trial.workspace_bytes);
  return trial;
}

size_t Layer::reserve_workspace(size_t bytes) const {
#ifdef SP_GENERATED
  bytes = std::max(bytes, reserved_bytes_.value_or(0));
  reserved_bytes_ = bytes;
#endif
  return bytes;
}

sp_status Layer::list_tactics(int32_t* tactics, int32_t count) const {
  if (count != tactic_count() || (count > 0 && tactics == nullptr)) {
    return reporter_.refuse(SP_BAD_ARGUMENT, "the list needs room for exactly ", tactic_count(),
                            " tactics");
  }
  std::iota(tactics, tactics + count, 1);
  return SP_OK;
}

}  // namespace sp::tensorrt
