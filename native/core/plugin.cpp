#include "core/plugin.hpp"

#include <new>

#include "core/float_environment.hpp"
#include "core/pointers.hpp"

namespace sp {
namespace {

constexpr uint64_t kPluginSignature = 0x5350'504C'5547'494E ^ kLibraryHash;

}  // namespace

sp_status reset_plugin(sp_plugin* plugin, size_t bytes, const Reporter& reporter) {
  if (!is_valid_pointer(plugin) || bytes < SP_PLUGIN_BYTES) {
    return reporter.refuse(SP_BAD_ARGUMENT, "a plugin needs ", int32_t{SP_PLUGIN_BYTES},
                           " bytes, aligned to ", int32_t{SP_PLUGIN_ALIGNMENT});
  }
  new (plugin) sp_plugin{};
  return SP_OK;
}

sp_status check_created(const sp_plugin* plugin) {
  if (!is_valid_pointer(plugin)) return SP_BAD_ARGUMENT;
  return plugin->signature == kPluginSignature ? SP_OK : SP_CORRUPT_STATE;
}

sp_status check_configured(const sp_plugin* plugin) {
  SP_RETURN_IF_REFUSED(check_created(plugin));
  if (plugin->configuration.backend != nullptr) return SP_OK;
  return plugin->reporter.refuse(SP_NOT_CONFIGURED, "sp_configure has not succeeded");
}

Reporter anonymous_reporter(const sp_recorder* recorder) {
  return {is_valid_pointer(recorder) ? *recorder : sp_recorder{}, "safe-plugins"};
}

}  // namespace sp

using namespace sp;

sp_status sp_create(sp_plugin* plugin, size_t plugin_bytes, const char* name, const char* version,
                    const sp_field* fields, int32_t field_count, const sp_recorder* recorder) {
  const DefaultFloatEnvironment environment;
  Reporter reporter = anonymous_reporter(recorder);
  SP_RETURN_IF_REFUSED(reset_plugin(plugin, plugin_bytes, reporter));
  if (!is_aligned(recorder, alignof(sp_recorder))) return SP_BAD_ARGUMENT;
  if (name == nullptr || version == nullptr) {
    return reporter.refuse(SP_BAD_ARGUMENT, "the plugin's name or version is null");
  }
  const auto [rules, kernel] = find_plugin(name, version);
  if (rules == nullptr) {
    return reporter.refuse(SP_UNKNOWN_PLUGIN, "there is no plugin ", name, " of version ", version);
  }
  reporter.subject = rules->name;
  SP_RETURN_IF_REFUSED(read_fields(rules->fields, fields, field_count, reporter, plugin->fields));
  if (rules->check_fields != nullptr) {
    SP_RETURN_IF_REFUSED(rules->check_fields(plugin->fields, reporter));
  }
  plugin->rules = rules;
#ifdef SP_GENERATED
  plugin->rules = &rules->with_outputs_for(*rules, plugin->fields);
#endif
  plugin->kernel = kernel;
  plugin->reporter = reporter;
  plugin->signature = kPluginSignature;
  return SP_OK;
}
