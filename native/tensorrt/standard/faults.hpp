// Each execution context has a fault word, since TensorRT gives a plugin no way to report bad data.
//
// A plugin is never told which IExecutionContext it serves, only which plugins serve the same one.
// So a program names the owner of a context while creating it. safe_plugins/tensorrt/faults.py
// follows the same rules.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "tensorrt/standard/device.hpp"

namespace sp::tensorrt::faults {

// Of the words that this thread makes from now on.
void set_owner(const void* owner) noexcept;

// On the device. Plugins with the same resources share it, unless those are null.
std::shared_ptr<uint32_t> word_for(const Device& device, const void* resources);

// Nothing if the owner has no word. A null stream waits for all streams.
std::optional<uint32_t> take_for_owner(const void* owner, CUstream stream);

// What no owner has taken. The owners can still take it afterwards.
uint32_t take_for_device(const Device& device);

}  // namespace sp::tensorrt::faults
