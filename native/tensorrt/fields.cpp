#include "tensorrt/fields.hpp"

#include <cstring>
#include <stdexcept>

namespace sp::tensorrt {
namespace {

using nvinfer1::PluginFieldType;

constexpr const char* kFormatField = "safe_plugins_format";
constexpr int32_t kFormatVersion = 1;

sp_field converted(const nvinfer1::PluginField& field) {
  if (field.name == nullptr) throw std::invalid_argument("a field has no name");
  if (field.data == nullptr || field.length < 1) {
    throw std::invalid_argument(std::string(field.name) + " has no elements");
  }
  switch (field.type) {
    case PluginFieldType::kFLOAT32:
      return {field.name, field.data, SP_FLOAT32, field.length};
    case PluginFieldType::kFLOAT16:
      return {field.name, field.data, SP_FLOAT16, field.length};
    case PluginFieldType::kINT32:
      return {field.name, field.data, SP_INT32, field.length};
    default:
      throw std::invalid_argument(std::string(field.name) + " is not INT32, FLOAT32 or FLOAT16");
  }
}

std::invalid_argument unknown_format(const sp_field& field) {
  int32_t version = 0;
  if (field.type == SP_INT32) std::memcpy(&version, field.data, sizeof version);
  return std::invalid_argument("the engine has version " + std::to_string(version) +
                               " of the stored fields, and this release reads " +
                               std::to_string(kFormatVersion));
}

}  // namespace

std::vector<sp_field_info> declared_fields(const Identity& identity) {
  std::vector<sp_field_info> fields;
  sp_field_info info;
  for (int32_t index = 0; sp_describe_field(identity.name, identity.version, index, &info) == SP_OK;
       ++index) {
    fields.push_back(info);
  }
  return fields;
}

bool is_format_field(const sp_field& field) {
  return field.name != nullptr && std::strcmp(field.name, kFormatField) == 0 &&
         field.type == SP_INT32 && field.length == 1 && field.data != nullptr &&
         std::memcmp(field.data, &kFormatVersion, sizeof kFormatVersion) == 0;
}

Fields::Fields(const Identity& identity, const nvinfer1::PluginFieldCollection* given,
               bool is_stored)
    : stored_{{kFormatField, &kFormatVersion, PluginFieldType::kINT32, 1}} {
  bool has_format = false;
  for (int32_t index = 0; given != nullptr && index < given->nbFields; ++index) {
    const sp_field field = converted(given->fields[index]);
    if (is_stored && std::strcmp(field.name, kFormatField) == 0) {
      if (!is_format_field(field)) throw unknown_format(field);
      has_format = true;
      continue;
    }
    const auto* const first = static_cast<const std::byte*>(field.data);
    const size_t bytes = static_cast<size_t>(field.length) * (field.type == SP_FLOAT16 ? 2 : 4);
    const Copy& copy = copies_.emplace_back(Copy{field.name, {first, first + bytes}});
    own_.push_back({copy.name.c_str(), copy.values.data(), field.type, field.length});
    stored_.emplace_back(copy.name.c_str(), copy.values.data(), given->fields[index].type,
                         field.length);
  }
  if (is_stored && !has_format) throw std::invalid_argument("it was stored by another library");
  collection_ = {static_cast<int32_t>(stored_.size()), stored_.data()};
  for (const sp_field_info& info : declared_fields(identity)) {
    for (const Copy& copy : copies_) {
      if (info.is_weight && copy.name == info.name) weights_.push_back(&copy.values);
    }
  }
}

}  // namespace sp::tensorrt
