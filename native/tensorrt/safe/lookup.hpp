// Finds a plugin by the one string that TensorRT's safe entry points give.
#pragma once

#include <cstring>
#include <optional>

#include "tensorrt/fields.hpp"

namespace sp::tensorrt::safe {

// The key is a name and a version with nothing between them, or a name for its last version.
inline std::optional<Identity> find_identity(const char* key, const char* name_space) {
  if (key == nullptr) return std::nullopt;
  std::optional<Identity> by_name, by_version;
  Identity one{nullptr, nullptr, name_space};
  for (int32_t index = 0; sp_describe_plugin(index, &one.name, &one.version) == SP_OK; ++index) {
    const size_t length = std::strlen(one.name);
    if (std::strncmp(key, one.name, length) != 0) continue;
    if (key[length] == '\0') by_name = one;
    if (std::strcmp(key + length, one.version) == 0) by_version = one;
  }
  return by_version ? by_version : by_name;
}

}  // namespace sp::tensorrt::safe
