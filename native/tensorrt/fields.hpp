// A layer's fields, as TensorRT gives them and as an engine stores them.
//
// Format 1, shared with the Python adapter: the int32 `safe_plugins_format`, then the plugin's own
// fields. A user's plugin adds the int64 `safe_plugins_workspace`, the bytes that the engine
// reserves. A safe engine ends them with the int32 `safe_plugins_inputs`, the number of inputs.
// TensorRT tells a restored plugin neither.
#pragma once

#include <NvInferRuntime.h>

#include <cstddef>
#include <memory>
#include <optional>

#include "core/limits.hpp"
#include "core/report.hpp"
#include "safe_plugins.h"

namespace sp::tensorrt {

struct Identity {
  const char* name;
  const char* version;
  const char* name_space;
};

// What a creator's getFieldNames gives.
class DeclaredFields {
 public:
  explicit DeclaredFields(const Identity& identity);
  DeclaredFields(const DeclaredFields&) = delete;
  DeclaredFields& operator=(const DeclaredFields&) = delete;

  const nvinfer1::PluginFieldCollection* get() const { return &collection_; }

 private:
  nvinfer1::PluginField fields_[kMaxFields];
  nvinfer1::PluginFieldCollection collection_{0, fields_};
};

// Points at names and values that others own.
struct FieldList {
  sp_field fields[kMaxFields];
  int32_t count = 0;
  int32_t input_count = 0;  // if a safe engine stored it
  std::optional<size_t> workspace_bytes;

  const sp_field* begin() const { return fields; }
  const sp_field* end() const { return fields + count; }
};

size_t byte_size(const sp_field& field);

// Whether this is the field by which an engine says that it has the format known here.
bool is_format_field(const sp_field& field);

bool is_workspace_field(const sp_field& field);

// Whether these name a format, as only an engine's do.
bool is_stored(const nvinfer1::PluginFieldCollection* given);

sp_status read_collection(const nvinfer1::PluginFieldCollection* given, bool is_stored,
                          const Reporter& reporter, FieldList& list);

// Holds copies of the values, which TensorRT only lends.
class Fields {
 public:
  // Of a list that sp_create has accepted. False if there is no memory.
  bool copy(const Identity& identity, const FieldList& given);

  const FieldList& all() const { return all_; }
  // In the order in which a launch binds them.
  const FieldList& weights() const { return weights_; }

  // Valid while this and the arguments stay where they are. One that is null is not stored.
  const nvinfer1::PluginFieldCollection* stored(const size_t* workspace_bytes,
                                                const int32_t* input_count);

 private:
  std::unique_ptr<std::byte[]> values_;
  FieldList all_;
  FieldList weights_;
  nvinfer1::PluginField stored_[kMaxFields + 3];
  nvinfer1::PluginFieldCollection collection_;
};

}  // namespace sp::tensorrt
