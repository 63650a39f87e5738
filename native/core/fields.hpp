// A plugin's fields: how they are declared, and their checked values.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>

#include "core/limits.hpp"
#include "core/report.hpp"
#include "safe_plugins.h"

namespace sp {

constexpr double kSmallestPositive = std::numeric_limits<float>::denorm_min();
constexpr double kLargestFinite = std::numeric_limits<float>::max();

enum class FieldKind { integers, real, weights };

struct FieldRule {
  const char* name;
  FieldKind kind;
  int32_t length;
  double lowest;
  double highest;
  std::optional<double> default_value = std::nullopt;  // without one, the field is required
  int32_t other_length = 0;
#ifdef SP_GENERATED
  // A generated field keeps the bytes of its type in `integers`, and `length` is their limit.
  sp_type type = SP_INT32;
  const void* default_elements = nullptr;
  int32_t default_length = -1;  // with no default, an optional field is absent
#endif

  constexpr FieldRule or_default(double value) const {
    return {name, kind, length, lowest, highest, value, other_length};
  }
  constexpr FieldRule optional() const { return or_default(0); }
  constexpr FieldRule or_length(int32_t other) const {
    return {name, kind, length, lowest, highest, default_value, other};
  }
};

constexpr FieldRule integers(const char* name, int32_t length, int32_t lowest, int32_t highest) {
  return {name, FieldKind::integers, length, 1.0 * lowest, 1.0 * highest};
}
constexpr FieldRule integer(const char* name, int32_t lowest, int32_t highest) {
  return integers(name, 1, lowest, highest);
}
constexpr FieldRule real(const char* name, double lowest, double highest) {
  return {name, FieldKind::real, 1, lowest, highest};
}
constexpr FieldRule weights(const char* name) { return {name, FieldKind::weights, 0, 0, 0}; }

// A view of a constant table.
template <class T>
class Table {
 public:
  constexpr Table() = default;
  template <int32_t kSize>
  constexpr Table(const T (&rows)[kSize], int32_t size = kSize) : rows_(rows), size_(size) {}
  constexpr int32_t size() const { return size_; }
  constexpr const T& operator[](int32_t index) const { return rows_[index]; }
  constexpr const T* begin() const { return rows_; }
  constexpr const T* end() const { return rows_ + size_; }

 private:
  const T* rows_ = nullptr;
  int32_t size_ = 0;
};

struct Field {
  bool is_given;  // otherwise the values are the default
  sp_type type;
  int32_t length;
  int32_t integers[kMaxFieldLength];
  float real;

  int32_t integer() const { return integers[0]; }
};

// In the order of the plugin's FieldRule table.
using Fields = Field[kMaxFields];

// The index of the rule with this name, or -1.
inline int32_t find_field(Table<FieldRule> rules, const char* name) {
  for (int32_t index = 0; index < rules.size(); ++index) {
    if (std::strcmp(rules[index].name, name) == 0) return index;
  }
  return -1;
}

sp_status read_fields(Table<FieldRule> rules, const sp_field* given, int32_t count,
                      const Reporter& reporter, Fields& fields);

// The rest is defined by field_values.cpp, or for a user's plugin by native/scaffold/fields.cpp.

sp_type declared_type(const FieldRule& rule);

// Of one element of a field that is not weights.
size_t value_bytes(sp_type type);

sp_status read_field(const FieldRule& rule, const sp_field& given, const Reporter& reporter,
                     Field& field);

Field default_field(const FieldRule& rule);

}  // namespace sp
