#include "core/tensor.hpp"

#include <algorithm>

namespace sp {
namespace {

int64_t leading_product(const sp_shape& shape, int32_t axes) {
  int64_t product = 1;
  for (int32_t axis = 0; axis < axes; ++axis) product *= shape.extents[axis];
  return product;
}

int64_t lane_count(const sp_tensor& tensor, int64_t channels) {
  const int64_t some_channels = max<int64_t>(channels, 1);
  switch (tensor.format) {
    case SP_HWC:
      return some_channels;
    case SP_HWC8:
      return round_up<int64_t>(some_channels, 8);
    case SP_HWC16:
      return round_up<int64_t>(some_channels, 16);
    case SP_CHW4:
      return 4;
    case SP_CHW32:
      return 32;
    case SP_NC1HWC0:
      return tensor.type == SP_INT8 ? 32 : 16;
    default:
      return 1;
  }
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

int64_t element_bytes(sp_type type) {
  switch (type) {
    case SP_INT8:
      return 1;
    case SP_FLOAT16:
    case SP_BFLOAT16:
      return 2;
    case SP_INT64:
      return 8;
    default:
      return 4;
  }
}

int64_t byte_size(const sp_tensor& tensor) {
  const int64_t elements = tensor.format == SP_LINEAR
                               ? leading_product(tensor.shape, tensor.shape.rank)
                               : layout_of(tensor).elements();
  return elements * element_bytes(tensor.type);
}

Layout layout_of(const sp_tensor& tensor) {
  const int32_t channel_axis = tensor.shape.rank - 3;
  const int64_t* extents = tensor.shape.extents + channel_axis;
  const int64_t lanes = lane_count(tensor, extents[0]);
  return {leading_product(tensor.shape, channel_axis),
          extents[0],
          extents[1],
          extents[2],
          ceil_div(extents[0], lanes),
          lanes};
}

}  // namespace sp
