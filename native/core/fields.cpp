#include "core/fields.hpp"

#include "core/pointers.hpp"

namespace sp {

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
    if (fields[index].is_given) return reporter.refuse(SP_BAD_FIELD, name, " is given twice");
    SP_RETURN_IF_REFUSED(read_field(rules[index], given[position], reporter, fields[index]));
  }
  for (int32_t index = 0; index < rules.size(); ++index) {
    if (fields[index].is_given) continue;
    const FieldRule& rule = rules[index];
    if (!rule.default_value) return reporter.refuse(SP_BAD_FIELD, rule.name, " is required");
    fields[index] = default_field(rule);
  }
  return SP_OK;
}

}  // namespace sp
