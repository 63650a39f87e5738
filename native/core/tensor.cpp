#include "core/tensor.hpp"

#include <algorithm>

namespace sp {
namespace {

int64_t leading_product(const sp_shape& shape, int32_t axes) {
  int64_t product = 1;
  for (int32_t axis = 0; axis < axes; ++axis) product *= shape.extents[axis];
  return product;
}

struct Packing {
  int32_t axes;  // the channel axis is this far from the end of a shape
  int32_t width;
  bool is_blocked;
};

// By TensorRT's number for the format. 9 and 10 are those of DLA.
constexpr Packing kPackings[] = {{3, 1, true},  {3, 2, true},  {3, 8, false}, {3, 4, true},
                                 {3, 16, true}, {3, 32, true}, {4, 8, false}, {4, 32, true},
                                 {3, 1, false}, {3, 1, true},  {3, 1, true},  {3, 16, false},
                                 {4, 1, false}};

// By TensorRT's number for the type.
constexpr int64_t kElementBits[] = {32, 16, 8, 32, 8, 8, 8, 16, 64, 4, 4, 8};

Packing packing_of(const sp_tensor& tensor) {
  if (tensor.format != SP_NC1HWC0) return kPackings[tensor.format];
  return {3, element_bytes(tensor.type) == 1 ? 32 : 16, true};
}

}  // namespace

sp_status check_limits(const char* name, const sp_shape& shape, const Reporter& reporter) {
  int64_t elements = 1;
  for (int32_t axis = 0; axis < shape.rank; ++axis) {
    const int64_t extent = shape.extents[axis];
    if (extent < 0 || extent > kMaxExtent) {
      return reporter.refuse(SP_BAD_TENSOR, name, " is ", shape, ", but extents must be 0 to ",
                             kMaxExtent);
    }
    // A zero counts as one, since strides multiply the other extents all the same.
    const int64_t factor = max<int64_t>(extent, 1);
    if (elements > kMaxElements / factor) {
      return reporter.refuse(SP_BAD_TENSOR, name, " is ", shape, ", which is over 2^48 elements");
    }
    elements *= factor;
  }
  return SP_OK;
}

bool same_shape(const sp_shape& a, const sp_shape& b) {
  return std::equal(a.extents, a.extents + a.rank, b.extents, b.extents + b.rank);
}

bool is_feature_format(sp_type type, sp_format format) {
  if (type == SP_BFLOAT16) return format == SP_LINEAR || format == SP_HWC8;
  if (type != SP_FLOAT32 && type != SP_FLOAT16 && type != SP_INT8) return false;
  switch (format) {
    case SP_LINEAR:
    case SP_CHW32:
    case SP_NC1HWC0:
      return true;
    case SP_HWC:
      return type != SP_INT8;
    case SP_HWC8:
      return type == SP_FLOAT16;
    case SP_HWC16:
      return type != SP_FLOAT32;
    default:
      return false;
  }
}

int64_t element_bytes(sp_type type) { return ceil_div<int64_t>(kElementBits[type], 8); }

int64_t byte_size(const sp_tensor& tensor) {
  const int64_t elements = tensor.format == SP_LINEAR
                               ? leading_product(tensor.shape, tensor.shape.rank)
                               : layout_of(tensor).elements();
  return ceil_div<int64_t>(elements * kElementBits[tensor.type], 8);
}

Layout layout_of(const sp_tensor& tensor) {
  const auto [axes, width, is_blocked] = packing_of(tensor);
  const int32_t channel_axis = tensor.shape.rank - axes;
  const int64_t* extents = tensor.shape.extents + channel_axis;
  const int64_t lanes = is_blocked ? width : round_up<int64_t>(max<int64_t>(extents[0], 1), width);
  int64_t rows = 1;
  for (int32_t axis = 1; axis < axes - 1; ++axis) rows *= extents[axis];
  return {leading_product(tensor.shape, channel_axis),
          extents[0],
          rows,
          extents[axes - 1],
          ceil_div(extents[0], lanes),
          lanes};
}

}  // namespace sp
