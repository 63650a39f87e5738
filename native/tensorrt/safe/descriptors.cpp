// A descriptor's axes are in the user's order, and a vectorised one has its channels split into
// blocks and lanes. A format is then an order of those axes in memory, with no gaps.
#include "tensorrt/safe/descriptors.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>

namespace sp::tensorrt::safe {
namespace {

using nvinfer1::TensorFormat;
using nvinfer2::safe::MemoryPlacement;
using nvinfer2::safe::PhysicalDims;

constexpr const char* kUnknownLayout = "has strides or vectors of no format that is known here";

struct Packing {
  TensorFormat format;
  int32_t axes;  // the channels are this far from the end of the user's shape
  uint64_t lanes;
  bool is_channels_last;

  sp_format number() const { return static_cast<sp_format>(format); }
  uint32_t bit() const { return 1U << number(); }
};

constexpr Packing kPackings[] = {
    {TensorFormat::kLINEAR, 0, 1, false}, {TensorFormat::kHWC, 3, 1, true},
    {TensorFormat::kDHWC, 4, 1, true},    {TensorFormat::kHWC8, 3, 8, true},
    {TensorFormat::kDHWC8, 4, 8, true},   {TensorFormat::kHWC16, 3, 16, true},
    {TensorFormat::kCHW2, 3, 2, false},   {TensorFormat::kCHW4, 3, 4, false},
    {TensorFormat::kCHW16, 3, 16, false}, {TensorFormat::kCHW32, 3, 32, false},
    {TensorFormat::kCDHW32, 4, 32, false}};

// By the number of the DataType. What a descriptor says of the 4-bit types is not documented.
constexpr uint64_t kElementBytes[] = {4, 2, 1, 4, 1, 1, 1, 2, 8};

template <class Predicate>
bool any_of(const PhysicalDims& dims, Predicate is_wanted) {
  return std::any_of(dims.d, dims.d + std::clamp(dims.nbDims, 0, PhysicalDims::MAX_DIMS),
                     is_wanted);
}

bool has_wildcard(const PhysicalDims& shape) {
  return any_of(shape, [](int64_t extent) { return extent < 0; });
}

bool is_empty(const PhysicalDims& shape) {
  return any_of(shape, [](int64_t extent) { return extent == 0; });
}

bool has_strides(const TensorDescriptor& descriptor) {
  return !has_wildcard(descriptor.shape) &&
         any_of(descriptor.stride, [](int64_t stride) { return stride != 0; });
}

bool is_vectorised(const TensorDescriptor& descriptor) {
  return descriptor.componentsPerVector != 1 || descriptor.vectorizedDim != -1;
}

bool is_split_from_user_shape(const TensorDescriptor& descriptor, const Packing& packing) {
  const nvinfer1::Dims& user = descriptor.userShape;
  const int64_t* const split = descriptor.shape.d;
  if (user.nbDims < packing.axes || user.nbDims != descriptor.shape.nbDims - 1) return false;
  const int32_t axis = user.nbDims - packing.axes;
  const int64_t channels = user.d[axis], lanes = static_cast<int64_t>(packing.lanes);
  return descriptor.componentsPerVector == packing.lanes && descriptor.vectorizedDim == axis &&
         channels >= 0 && std::equal(user.d, user.d + axis, split) &&
         split[axis] == channels / lanes + (channels % lanes != 0 ? 1 : 0) &&
         split[axis + 1] == lanes &&
         std::equal(user.d + axis + 1, user.d + user.nbDims, split + axis + 2);
}

bool has_shape_of(const TensorDescriptor& descriptor, const Packing& packing) {
  if (packing.lanes > 1) return is_split_from_user_shape(descriptor, packing);
  return !is_vectorised(descriptor) && descriptor.shape.nbDims >= packing.axes;
}

// The lanes, or all of the channels, are stored last, and the other axes in row-major order. An
// axis of length 1 may have any stride.
bool has_strides_of(const TensorDescriptor& descriptor, const Packing& packing) {
  if (is_empty(descriptor.shape)) return true;
  const int32_t rank = descriptor.shape.nbDims;
  const int32_t last = rank - packing.axes;  // the lanes' axis, or the channels' if they are whole
  const int32_t first = packing.is_channels_last && packing.lanes > 1 ? last - 1 : last;
  int64_t stride = 1;
  for (const bool takes_moved : {true, false}) {
    for (int32_t axis = rank - 1; axis >= 0; --axis) {
      if ((axis >= first && axis <= last) != takes_moved) continue;
      const int64_t extent = descriptor.shape.d[axis];
      if (extent > 1 && descriptor.stride.d[axis] != stride) return false;
      if (__builtin_mul_overflow(stride, extent, &stride)) return false;
    }
  }
  return true;
}

template <class Dims>
sp_shape to_shape(const Dims& dims) {
  sp_shape shape{dims.nbDims, {}};
  std::copy_n(dims.d, std::clamp<int32_t>(dims.nbDims, 0, SP_MAX_RANK), shape.extents);
  return shape;
}

// Of a descriptor that is packed. TensorRT may leave the placement unspecified, and round sizes up.
const char* check_storage(const TensorDescriptor& descriptor, sp_type type) {
  const uint64_t bytes = kElementBytes[type];
  if (descriptor.bytesPerComponent != bytes) return "has elements of another size than its type's";
  if (descriptor.memPlacement == MemoryPlacement::kCPU) return "is in memory that a GPU cannot use";
  uint64_t elements = is_empty(descriptor.shape) ? 0 : 1;
  for (int32_t axis = 0; axis < descriptor.shape.nbDims; ++axis) {
    elements *= static_cast<uint64_t>(descriptor.shape.d[axis]);
  }
  return elements <= descriptor.sizeInBytes / bytes ? nullptr : "is smaller than its shape";
}

}  // namespace

const char* Descriptors::add(const TensorDescriptor& descriptor, Stage stage) {
  Formats& formats = formats_[added_];
  sp_tensor& tensor = tensors_.list[added_++];
  tensor = {is_vectorised(descriptor) ? to_shape(descriptor.userShape) : to_shape(descriptor.shape),
            static_cast<sp_type>(descriptor.dataType), SP_LINEAR};
  if (static_cast<size_t>(tensor.type) >= std::size(kElementBytes)) {
    return "has a type that is not known here";
  }
  if (stage == Stage::proposed && !has_strides(descriptor)) {
    // The width of a vector alone would not tell HWC16 from CHW16.
    if (is_vectorised(descriptor)) return kUnknownLayout;
    for (const Packing& one : kPackings) {
      if (one.lanes == 1 && (one.axes == 0 || has_shape_of(descriptor, one))) formats |= one.bit();
    }
    return nullptr;
  }
  const int32_t rank = descriptor.shape.nbDims;
  if (rank < 0 || rank > PhysicalDims::MAX_DIMS || has_wildcard(descriptor.shape)) {
    return "has no static shape";
  }
  if (descriptor.stride.nbDims != rank) return kUnknownLayout;
  for (const Packing& one : kPackings) {
    if (has_shape_of(descriptor, one) && has_strides_of(descriptor, one)) formats |= one.bit();
  }
  if (formats == 0) return kUnknownLayout;
  return stage == Stage::built ? check_storage(descriptor, tensor.type) : nullptr;
}

sp_status Descriptors::add_all(const TensorDescriptor* inputs, const TensorDescriptor* outputs,
                               Stage stage, const Reporter& reporter) {
  for (int32_t position = 0; position < tensors_.count(); ++position) {
    const bool is_input = position < tensors_.input_count;
    const TensorDescriptor* const side = is_input ? inputs : outputs;
    const int32_t index = is_input ? position : position - tensors_.input_count;
    if (const char* const reason = side != nullptr ? add(side[index], stage) : "is null") {
      return reporter.refuse(SP_BAD_TENSOR, is_input ? "input " : "output ", index, " ", reason);
    }
  }
  return SP_OK;
}

Tensors Descriptors::tensors_for(const Layer& layer) const {
  Tensors tensors = tensors_;
  const Formats possible = std::accumulate(formats_, formats_ + added_, 0U, std::bit_or());
  for (const Packing& preferred : kPackings) {
    if ((possible & preferred.bit()) != 0 && read_as(preferred.number(), layer, tensors)) break;
  }
  return tensors;
}

Descriptors Descriptors::at_one_pixel() const {
  Descriptors smaller = *this;
  for (int32_t position = 0; position < added_; ++position) {
    for (const Packing& given : kPackings) {
      if ((formats_[position] & given.bit()) == 0) continue;
      for (const Packing& other : kPackings) {
        const bool is_alike = other.axes == given.axes || other.axes == 0;
        if (other.lanes == given.lanes && is_alike) smaller.formats_[position] |= other.bit();
      }
    }
  }
  return smaller;
}

bool Descriptors::read_as(sp_format preferred, const Layer& layer, Tensors& tensors) const {
  bool is_supported = true;
  for (int32_t position = 0; position < added_; ++position) {
    const auto takes = [&](sp_format format) {
      if ((formats_[position] & (1U << format)) == 0) return false;
      tensors.list[position].format = format;
      return is_supported && layer.supports_format(tensors, position);
    };
    is_supported = takes(preferred) || std::any_of(std::begin(kPackings), std::end(kPackings),
                                                   [&](auto one) { return takes(one.number()); });
  }
  return is_supported;
}

}  // namespace sp::tensorrt::safe
