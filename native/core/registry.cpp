#include "core/registry.hpp"

#include <cstring>

#include "core/pointers.hpp"

namespace sp {
namespace {

#define SP_LIST_VERSIONS(Problem) &k##Problem##Versions,
constexpr const Versions* kVersions[] = {SP_FOR_EACH_OPERATOR(SP_LIST_VERSIONS)};
#undef SP_LIST_VERSIONS

RegistryEntry plugin_at(int32_t index) {
  for (int kernel = 0; kernel < kOperatorCount && index >= 0; ++kernel) {
    const Table<Rules> versions = kVersions[kernel]->table();
    if (index < versions.size()) return {&versions[index], static_cast<Operator>(kernel)};
    index -= versions.size();
  }
  return {};
}

}  // namespace

RegistryEntry find_plugin(const char* name, const char* version) {
  for (int32_t index = 0;; ++index) {
    const RegistryEntry entry = plugin_at(index);
    if (entry.rules == nullptr) return entry;
    if (std::strcmp(entry.rules->name, name) == 0 &&
        std::strcmp(entry.rules->version, version) == 0) {
      return entry;
    }
  }
}

}  // namespace sp

using namespace sp;

sp_status sp_describe_plugin(int32_t index, const char** name, const char** version) {
  const Rules* rules = plugin_at(index).rules;
  if (rules == nullptr || !is_valid_pointer(name) || !is_valid_pointer(version))
    return SP_BAD_ARGUMENT;
  *name = rules->name;
  *version = rules->version;
  return SP_OK;
}

sp_status sp_describe_field(const char* name, const char* version, int32_t index,
                            sp_field_info* info) {
  if (name == nullptr || version == nullptr || !is_valid_pointer(info)) return SP_BAD_ARGUMENT;
  const Rules* rules = find_plugin(name, version).rules;
  if (rules == nullptr) return SP_UNKNOWN_PLUGIN;
  if (index < 0 || index >= rules->fields.size()) return SP_BAD_ARGUMENT;
  const FieldRule& rule = rules->fields[index];
  *info = {rule.name, declared_type(rule), rule.kind == FieldKind::weights, !rule.default_value};
  return SP_OK;
}
