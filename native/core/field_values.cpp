// Checks and stores one field of a built-in operator.
#include <algorithm>
#include <cstring>

#include "core/fields.hpp"

namespace sp {
namespace {

sp_status read_weights(const sp_field& given, const Reporter& reporter) {
  if (given.type != SP_FLOAT32 && given.type != SP_FLOAT16 && given.type != SP_BFLOAT16) {
    return reporter.refuse(SP_BAD_FIELD, given.name, " must be float32, float16 or bfloat16");
  }
  return SP_OK;
}

// Values are copied out, since parsers hand over fields at any alignment.
sp_status read_real(const FieldRule& rule, const sp_field& given, const Reporter& reporter,
                    Field& field) {
  if (given.type != SP_FLOAT32) return reporter.refuse(SP_BAD_FIELD, rule.name, " must be float32");
  std::memcpy(&field.real, given.data, sizeof field.real);
  if (field.real >= rule.lowest && field.real <= rule.highest) return SP_OK;
  return reporter.refuse(SP_BAD_FIELD, rule.name, " is not a finite number in its range");
}

sp_status read_integers(const FieldRule& rule, const sp_field& given, const Reporter& reporter,
                        Field& field) {
  if (given.type != SP_INT32) return reporter.refuse(SP_BAD_FIELD, rule.name, " must be int32");
  std::memcpy(field.integers, given.data, sizeof(int32_t) * static_cast<size_t>(given.length));
  for (int32_t index = 0; index < given.length; ++index) {
    const int32_t value = field.integers[index];
    if (value < rule.lowest || value > rule.highest) {
      return reporter.refuse(SP_BAD_FIELD, rule.name, " holds ", value, ", but must be ",
                             static_cast<int64_t>(rule.lowest), " to ",
                             static_cast<int64_t>(rule.highest));
    }
  }
  return SP_OK;
}

}  // namespace

sp_status read_field(const FieldRule& rule, const sp_field& given, const Reporter& reporter,
                     Field& field) {
  if (given.length < 1) return reporter.refuse(SP_BAD_FIELD, rule.name, " has no elements");
  field = {true, given.type, given.length, {}, 0};
  if (rule.kind == FieldKind::weights) return read_weights(given, reporter);
  if (given.length != rule.length && given.length != rule.other_length) {
    return reporter.refuse(SP_BAD_FIELD, rule.name, " has ", given.length, " elements, not ",
                           rule.length);
  }
  if (given.data == nullptr) return reporter.refuse(SP_BAD_ARGUMENT, rule.name, " has null data");
  return rule.kind == FieldKind::real ? read_real(rule, given, reporter, field)
                                      : read_integers(rule, given, reporter, field);
}

Field default_field(const FieldRule& rule) {
  const double value = rule.default_value.value_or(0);
  const bool is_integer = rule.kind == FieldKind::integers;
  Field field{
      false, is_integer ? SP_INT32 : SP_FLOAT32, rule.length, {}, static_cast<float>(value)};
  if (is_integer) std::fill_n(field.integers, rule.length, static_cast<int32_t>(value));
  return field;
}

sp_type declared_type(const FieldRule& rule) {
  return rule.kind == FieldKind::integers ? SP_INT32 : SP_FLOAT32;
}

size_t value_bytes(sp_type) { return sizeof(int32_t); }

}  // namespace sp
