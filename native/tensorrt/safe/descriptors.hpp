// From the safe interfaces' TensorDescriptor, which names no format, to the C interface's tensors.
#pragma once

#include <NvInferSafeRuntime.h>

#include "tensorrt/layer.hpp"

namespace sp::tensorrt::safe {

using nvinfer2::safe::TensorDescriptor;

// A builder's proposal may leave out the strides and sizes. A tensor in an engine has them.
enum class Stage { proposed, built };

// The tensors of one call. With a single channel or pixel, several formats are the same bytes,
// so which of them is meant depends on the other tensors.
class Descriptors {
 public:
  // The counts have passed Layer::check_counts.
  Descriptors(int32_t input_count, int32_t output_count) : tensors_{input_count, output_count} {}

  // Reads the next tensor. Null, or the reason why it is not recognised.
  const char* add(const TensorDescriptor& descriptor, Stage stage);

  sp_status add_all(const TensorDescriptor* inputs, const TensorDescriptor* outputs, Stage stage,
                    const Reporter& reporter);

  // The first reading that the layer supports. If there is none, one for it to refuse.
  Tensors tensors_for(const Layer& layer) const;

  // Each tensor takes `preferred` if it can, or else its first format that the layer supports.
  // False if some tensor has none.
  bool read_as(sp_format preferred, const Layer& layer, Tensors& tensors) const;

  // The same tensors, with the formats that they may also be read as at a smaller shape.
  Descriptors at_one_pixel() const;

 private:
  using Formats = uint32_t;  // a bit for each, by its number

  Tensors tensors_;
  Formats formats_[kMaxTensors] = {};
  int32_t added_ = 0;
};

}  // namespace sp::tensorrt::safe
