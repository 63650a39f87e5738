// A call's inputs and then its outputs, described as each interface wants them.
#pragma once

#include <algorithm>

#include "tensorrt.hpp"
#include "wire.hpp"

namespace host {

template <class Extents = Dims>
Extents read_dims(Reader& request) {
  const std::vector<int64_t> extents = request.integers();
  if (extents.size() > Extents::MAX_DIMS) throw Unsupported("a tensor has too many dimensions");
  Extents dims{};
  dims.nbDims = static_cast<int32_t>(extents.size());
  std::copy(extents.begin(), extents.end(), dims.d);
  return dims;
}

struct Tensors {
  explicit Tensors(Reader& request) {
    inputs = static_cast<int32_t>(request.integer());
    outputs = static_cast<int32_t>(request.integer());
    for (int32_t index = 0; index < inputs + outputs; ++index) {
      DynamicPluginTensorDesc tensor{};
      tensor.desc.type = static_cast<DataType>(request.integer());
      tensor.desc.format = static_cast<TensorFormat>(request.integer());
      tensor.desc.scale = 1;
      for (Dims* dims : {&tensor.desc.dims, &tensor.min, &tensor.opt, &tensor.max}) {
        *dims = read_dims(request);
      }
      ranges.push_back(tensor);
      plain.push_back(tensor.desc);
      bytes.push_back(request.integer());
      Reader layout(request.bytes());
      read_layout(layout, index);
    }
  }

  int32_t inputs, outputs;
  std::vector<DynamicPluginTensorDesc> ranges;
  std::vector<PluginTensorDesc> plain;
  std::vector<size_t> bytes;

#ifdef HOST_HAS_SAFE
  std::vector<safe::TensorDescriptor> layouts;

  void read_layout(Reader& layout, int32_t index) {
    safe::TensorDescriptor& tensor = layouts.emplace_back();
    tensor.tensorName = index < inputs ? "input" : "output";
    tensor.ioMode = index < inputs ? TensorIOMode::kINPUT : TensorIOMode::kOUTPUT;
    tensor.memPlacement = safe::MemoryPlacement::kGPU;
    tensor.dataType = plain[index].type;
    tensor.userShape = plain[index].dims;
    tensor.sizeInBytes = bytes[index];
    tensor.bytesPerComponent = layout.integer();
    tensor.componentsPerVector = layout.integer();
    tensor.vectorizedDim = layout.integer();
    for (safe::PhysicalDims* dims : {&tensor.shape, &tensor.stride, &tensor.strideOrder}) {
      *dims = read_dims<safe::PhysicalDims>(layout);
    }
  }
#else
  void read_layout(Reader&, int32_t) {}
#endif
};

}  // namespace host
