#include "tensorrt/fields.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <new>

#include "core/arithmetic.hpp"

namespace sp::tensorrt {
namespace {

using nvinfer1::DataType;
using nvinfer1::PluginField;
using nvinfer1::PluginFieldCollection;
using nvinfer1::PluginFieldType;

constexpr const char* kFormatField = "safe_plugins_format";
constexpr const char* kInputCountField = "safe_plugins_inputs";
constexpr const char* kWorkspaceField = "safe_plugins_workspace";
constexpr int32_t kFormatVersion = 1;

static_assert(sizeof(size_t) == sizeof(int64_t));

struct FieldType {
  PluginFieldType theirs;
  sp_type ours;
  size_t bytes;
};

constexpr FieldType kFieldTypes[] = {
    {PluginFieldType::kFLOAT32, SP_FLOAT32, 4},
    {PluginFieldType::kFLOAT16, SP_FLOAT16, 2},
    {PluginFieldType::kBF16, SP_BFLOAT16, 2},
    {PluginFieldType::kFP8, static_cast<sp_type>(DataType::kFP8), 1},
    {PluginFieldType::kINT8, SP_INT8, 1},
    {PluginFieldType::kINT32, SP_INT32, 4},
    {PluginFieldType::kINT64, SP_INT64, 8},
    {PluginFieldType::kCHAR, SP_CHAR, 1},
    {PluginFieldType::kUNKNOWN, SP_UINT8, 1},  // last, for any type that a field cannot have
};

const FieldType& type_of(sp_type type) {
  return *std::find_if(std::begin(kFieldTypes), std::end(kFieldTypes) - 1,
                       [&](const FieldType& one) { return one.ours == type; });
}

bool is_named(const char* name, const char* wanted) {
  return name != nullptr && std::strcmp(name, wanted) == 0;
}

// Zero unless the field is one int32.
int32_t integer_in(const sp_field& field) {
  int32_t value = 0;
  if (field.type == SP_INT32 && field.length == 1 && field.data != nullptr) {
    std::memcpy(&value, field.data, sizeof value);
  }
  return value;
}

sp_status convert(const PluginField& given, const Reporter& reporter, sp_field& field) {
  if (given.name == nullptr) return reporter.refuse(SP_BAD_FIELD, "a field has no name");
  if (given.length < 0 || (given.length > 0 && given.data == nullptr)) {
    return reporter.refuse(SP_BAD_FIELD, given.name, " has no elements");
  }
  for (const FieldType& type : kFieldTypes) {
    if (type.theirs != given.type) continue;
    field = {given.name, given.data, type.ours, given.length};
    return SP_OK;
  }
  return reporter.refuse(SP_BAD_FIELD, given.name, " cannot have PluginFieldType ",
                         static_cast<int32_t>(given.type));
}

size_t padded_size(const sp_field& field) { return round_up(byte_size(field), sizeof(int64_t)); }

}  // namespace

DeclaredFields::DeclaredFields(const Identity& identity) {
  sp_field_info info;
  while (sp_describe_field(identity.name, identity.version, collection_.nbFields, &info) == SP_OK) {
    fields_[collection_.nbFields++] = {info.name, nullptr, type_of(info.type).theirs, 0};
  }
}

size_t byte_size(const sp_field& field) {
  return static_cast<size_t>(field.length) * type_of(field.type).bytes;
}

bool is_format_field(const sp_field& field) {
  return is_named(field.name, kFormatField) && integer_in(field) == kFormatVersion;
}

bool is_workspace_field(const sp_field& field) {
  return is_named(field.name, kWorkspaceField) && field.type == SP_INT64 && field.length == 1;
}

bool is_stored(const PluginFieldCollection* given) {
  return given != nullptr && given->nbFields > 0 && given->fields != nullptr &&
         std::any_of(given->fields, given->fields + given->nbFields,
                     [](const PluginField& field) { return is_named(field.name, kFormatField); });
}

sp_status read_collection(const PluginFieldCollection* given, bool is_stored,
                          const Reporter& reporter, FieldList& list) {
  const int32_t count = given != nullptr ? given->nbFields : 0;
  if (count < 0 || (count > 0 && given->fields == nullptr)) {
    return reporter.refuse(SP_BAD_ARGUMENT, "the fields are null or of negative count");
  }
  if (is_stored && !tensorrt::is_stored(given)) {
    return reporter.refuse(SP_CORRUPT_STATE, "it was stored by another library");
  }
  for (int32_t index = 0; index < count; ++index) {
    sp_field field{};
    SP_RETURN_IF_REFUSED(convert(given->fields[index], reporter, field));
    if (is_stored && is_named(field.name, kFormatField)) {
      if (is_format_field(field)) continue;
      return reporter.refuse(SP_CORRUPT_STATE, "the engine has version ", integer_in(field),
                             " of the stored fields, and this release reads ", kFormatVersion);
    }
    if (is_stored && is_named(field.name, kInputCountField)) {
      list.input_count = integer_in(field);
    } else if (is_stored && is_workspace_field(field)) {
      std::memcpy(&list.workspace_bytes.emplace(), field.data, sizeof(size_t));
    } else if (list.count < kMaxFields) {
      list.fields[list.count++] = field;
    } else {
      return reporter.refuse(SP_BAD_FIELD, "there are more than ", kMaxFields, " fields");
    }
  }
  return SP_OK;
}

bool Fields::copy(const Identity& identity, const FieldList& given) {
  size_t bytes = 0;
  for (const sp_field& field : given) bytes += padded_size(field);
  values_.reset(new (std::nothrow) std::byte[bytes]);
  if (values_ == nullptr) return false;
  all_ = weights_ = {};
  std::byte* next = values_.get();
  sp_field_info info;
  for (int32_t index = 0; sp_describe_field(identity.name, identity.version, index, &info) == SP_OK;
       ++index) {
    for (const sp_field& field : given) {
      if (!is_named(field.name, info.name)) continue;
      std::copy_n(static_cast<const std::byte*>(field.data), byte_size(field), next);
      const sp_field kept{info.name, next, field.type, field.length};
      all_.fields[all_.count++] = kept;
      if (info.is_weight != 0) weights_.fields[weights_.count++] = kept;
      next += padded_size(field);
    }
  }
  return true;
}

const PluginFieldCollection* Fields::stored(const size_t* workspace_bytes,
                                            const int32_t* input_count) {
  int32_t count = 0;
  stored_[count++] = {kFormatField, &kFormatVersion, PluginFieldType::kINT32, 1};
  for (const sp_field& field : all_) {
    stored_[count++] = {field.name, field.data, type_of(field.type).theirs, field.length};
  }
  if (workspace_bytes != nullptr) {
    stored_[count++] = {kWorkspaceField, workspace_bytes, PluginFieldType::kINT64, 1};
  }
  if (input_count != nullptr) {
    stored_[count++] = {kInputCountField, input_count, PluginFieldType::kINT32, 1};
  }
  collection_ = {count, stored_};
  return &collection_;
}

}  // namespace sp::tensorrt
