// All that the adapter needs of CUDA. A failure is thrown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "safe_plugins.h"

namespace sp::tensorrt::device {

const sp_backend* backend();

// New memory on the current device that holds these bytes, ready for use on any stream.
std::shared_ptr<void> upload(const void* data, size_t bytes);

// TensorRT gives a plugin no way to report bad data, so each device has one word for all of them.
uint32_t* fault_word();
uint32_t take_faults();

}  // namespace sp::tensorrt::device
