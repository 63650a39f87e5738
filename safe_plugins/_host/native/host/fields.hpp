// Plugin fields, to and from the wire.
#pragma once

#include <deque>

#include "tensorrt.hpp"
#include "wire.hpp"

namespace host {

class Fields {
 public:
  explicit Fields(Reader& request) {
    for (int64_t left = request.integer(); left > 0; --left) {
      const std::string& name = held_.emplace_back(request.text());
      const auto type = static_cast<PluginFieldType>(request.integer());
      const auto length = static_cast<int32_t>(request.integer());
      std::string& data = held_.emplace_back(request.text());
      const bool is_empty = data.empty();
      data.append(kSlackBytes, '\0');
      fields_.emplace_back(name.c_str(), is_empty ? nullptr : data.data(), type, length);
    }
    collection_ = {static_cast<int32_t>(fields_.size()), fields_.data()};
  }
  Fields(const Fields&) = delete;
  Fields& operator=(const Fields&) = delete;

  // A plugin that keeps a pointer into these then reads something else, on every run.
  ~Fields() {
    for (std::string& bytes : held_) explicit_bzero(bytes.data(), bytes.size());
  }

  PluginFieldCollection* get() { return &collection_; }

 private:
  // So that a plugin which ignores a field's length reads the same on every run.
  static constexpr size_t kSlackBytes = 256;

  std::deque<std::string> held_;
  std::vector<PluginField> fields_;
  PluginFieldCollection collection_;
};

inline size_t byte_count(const PluginField& field) {
  constexpr size_t kBits[] = {16, 32, 64, 8, 16, 32, 8, 8 * sizeof(Dims), 8, 16, 64, 8, 4, 4};
  const auto type = static_cast<size_t>(field.type);
  if (type >= std::size(kBits) || field.length < 0) {
    throw Refused("getFieldsToSerialize gave a field with a bad type or length");
  }
  return field.data == nullptr ? 0 : (kBits[type] * field.length + 7) / 8;
}

inline void write_fields(Writer& reply, const PluginFieldCollection* all, bool with_data) {
  const int32_t count = all != nullptr ? all->nbFields : 0;
  reply.integer(count);
  for (int32_t index = 0; index < count; ++index) {
    const PluginField& field = all->fields[index];
    reply.text(field.name);
    reply.integer(static_cast<int64_t>(field.type));
    reply.integer(field.length);
    reply.bytes({static_cast<const char*>(field.data), with_data ? byte_count(field) : 0});
  }
}

}  // namespace host
