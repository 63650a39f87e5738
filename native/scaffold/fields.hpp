// The fields of a generated plugin. One that is absent has the length -1.
#pragma once

#include <cstring>
#include <string_view>

#include "core/fields.hpp"

namespace sp {

template <class T>
T element_of(const Field& field, int32_t index) {
  T element;
  std::memcpy(&element, reinterpret_cast<const char*>(field.integers) + index * sizeof element,
              sizeof element);
  return element;
}

inline std::string_view text_of(const Field& field) {
  return {reinterpret_cast<const char*>(field.integers), static_cast<size_t>(field.length)};
}

constexpr FieldRule field_rule(const char* name, FieldKind kind, sp_type type, int32_t words,
                               bool is_required, const void* default_elements = nullptr,
                               int32_t default_length = -1) {
  const std::optional<double> is_optional = is_required ? std::nullopt : std::optional(0.0);
  return {name, kind, words, 0, 0, is_optional, 0, type, default_elements, default_length};
}

}  // namespace sp
