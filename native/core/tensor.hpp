// Tensor descriptors: their limits, sizes and layouts.
#pragma once

#include <cstdint>

#include "core/layout.hpp"
#include "core/report.hpp"
#include "safe_plugins.h"

namespace sp {

// Within these, no product of extents can overflow, padded and counted in bytes or not.
constexpr int64_t kMaxExtent = INT32_MAX;
constexpr int64_t kMaxElements = int64_t{1} << 48;

sp_status check_limits(const char* name, const sp_shape& shape, const Reporter& reporter);

bool same_shape(const sp_shape& a, const sp_shape& b);

inline bool same_storage(const sp_tensor& a, const sp_tensor& b) {
  return a.type == b.type && a.format == b.format;
}

// Whether feature maps of this type come in this format.
bool is_feature_format(sp_type type, sp_format format);

// For one of TensorRT's types. Those of under a byte count as one.
int64_t element_bytes(sp_type type);

// The rest expect a tensor within the limits, of rank 3 or more unless it is linear.
int64_t byte_size(const sp_tensor& tensor);

// The last three axes are channels, height and width; those before them count images. A format
// with a depth axis has one more, and its rows are those of all depths.
Layout layout_of(const sp_tensor& tensor);

}  // namespace sp
