// A layer's fields, as TensorRT gives them and as an engine stores them.
//
// Format 1, shared with the Python adapter: the int32 kFormatField, then the plugin's own fields.
#pragma once

#include <NvInferRuntime.h>

#include <cstddef>
#include <list>
#include <string>
#include <vector>

#include "safe_plugins.h"

namespace sp::tensorrt {

struct Identity {
  const char* name;
  const char* version;
  const char* name_space;
};

std::vector<sp_field_info> declared_fields(const Identity& identity);

// Whether this is the field by which an engine says that it has the format known here.
bool is_format_field(const sp_field& field);

// Holds copies of the names and values, which TensorRT only lends.
class Fields {
 public:
  Fields(const Identity& identity, const nvinfer1::PluginFieldCollection* given, bool is_stored);
  Fields(const Fields&) = delete;
  Fields& operator=(const Fields&) = delete;

  const std::vector<sp_field>& own() const { return own_; }
  const nvinfer1::PluginFieldCollection* stored() const { return &collection_; }
  // In the order in which a launch binds them.
  const std::vector<const std::vector<std::byte>*>& weights() const { return weights_; }

 private:
  struct Copy {
    std::string name;
    std::vector<std::byte> values;
  };
  std::list<Copy> copies_;
  std::vector<sp_field> own_;
  std::vector<const std::vector<std::byte>*> weights_;
  std::vector<nvinfer1::PluginField> stored_;
  nvinfer1::PluginFieldCollection collection_;
};

}  // namespace sp::tensorrt
