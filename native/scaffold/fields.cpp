// Takes the place of core/fields.cpp. It only stores the fields, which generated rules then check.
#include "scaffold/fields.hpp"

#include "core/pointers.hpp"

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

sp_status read_field(const FieldRule& rule, const sp_field& given, const Reporter& reporter,
                     Field& field) {
  if (field.is_given) return reporter.refuse(SP_BAD_FIELD, rule.name, " is given twice");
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

}  // namespace

sp_type declared_type(const FieldRule& rule) { return rule.type; }

size_t value_bytes(sp_type type) { return type == SP_CHAR ? 1 : type == SP_INT64 ? 8 : 4; }

sp_status read_fields(Table<FieldRule> rules, const sp_field* given, int32_t count,
                      const Reporter& reporter, Fields& fields) {
  if (!is_valid_pointer(given, count)) {
    return reporter.refuse(SP_BAD_ARGUMENT, "the fields are null, misaligned or of negative count");
  }
  for (Field& field : fields) field = {};
  for (int32_t position = 0; position < count; ++position) {
    const char* name = given[position].name;
    if (name == nullptr) return reporter.refuse(SP_BAD_ARGUMENT, "a field has a null name");
    const int32_t index = find_field(rules, name);
    if (index < 0) return reporter.refuse(SP_BAD_FIELD, "there is no field named ", name);
    SP_RETURN_IF_REFUSED(read_field(rules[index], given[position], reporter, fields[index]));
  }
  for (int32_t index = 0; index < rules.size(); ++index) {
    if (fields[index].is_given) continue;
    const FieldRule& rule = rules[index];
    if (!rule.default_value) return reporter.refuse(SP_BAD_FIELD, rule.name, " is required");
    fields[index] = {false, rule.type, rule.default_length, {}, 0};
    store(rule.default_elements, fields[index]);
  }
  return SP_OK;
}

}  // namespace sp
