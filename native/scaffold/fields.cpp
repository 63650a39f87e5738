// Takes the place of core/field_values.cpp. It only stores a field, which generated rules check.
#include "scaffold/fields.hpp"

namespace sp {
namespace {

const char* name_of(sp_type type) {
  switch (type) {
    case SP_CHAR:
      return "a string";
    case SP_FLOAT32:
      return "float32";
    case SP_INT64:
      return "int64";
    default:
      return "int32";
  }
}

void store(const void* elements, Field& field) {
  if (field.length <= 0) return;
  std::memcpy(field.integers, elements, field.length * value_bytes(field.type));
}

}  // namespace

sp_status read_field(const FieldRule& rule, const sp_field& given, const Reporter& reporter,
                     Field& field) {
  if (given.length < 0) return reporter.refuse(SP_BAD_FIELD, rule.name, " has a negative length");
  field = {true, given.type, given.length, {}, 0};
  if (rule.kind == FieldKind::weights) return SP_OK;
  // Some of TensorRT's parsers narrow every integer.
  if (given.type != rule.type && (given.type != SP_INT32 || rule.type != SP_INT64)) {
    return reporter.refuse(SP_BAD_FIELD, rule.name, " must be ", name_of(rule.type));
  }
  if (given.data == nullptr && given.length > 0) {
    return reporter.refuse(SP_BAD_ARGUMENT, rule.name, " has null data");
  }
  if (given.type == SP_CHAR && given.length > 0) {  // some count a final zero
    field.length -= static_cast<const char*>(given.data)[given.length - 1] == '\0';
  }
  const auto room = static_cast<int32_t>(rule.length * sizeof(int32_t) / value_bytes(rule.type));
  if (field.length > room) {
    return reporter.refuse(SP_BAD_FIELD, rule.name, " has ", field.length,
                           " elements, which is more than ", room);
  }
  store(given.data, field);
  return SP_OK;
}

Field default_field(const FieldRule& rule) {
  Field field{false, rule.type, rule.default_length, {}, 0};
  store(rule.default_elements, field);
  return field;
}

sp_type declared_type(const FieldRule& rule) { return rule.type; }

size_t value_bytes(sp_type type) { return type == SP_CHAR ? 1 : type == SP_INT64 ? 8 : 4; }

}  // namespace sp
