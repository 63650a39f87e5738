// The messages between Python and the host: 64-bit integers, and byte strings after their length.
// _wire.py is the other end.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace host {

// The plugin returned an error, or nothing.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// TensorRT would not pass this request on, so it says nothing about the plugin.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require_success(int32_t status, const char* method) {
  if (status != 0) throw Refused(std::string(method) + " returned " + std::to_string(status));
}

template <class T>
T* require_result(T* result, const char* method) {
  if (result == nullptr) throw Refused(std::string(method) + " returned null");
  return result;
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  int64_t integer() {
    int64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view bytes() { return take(integer()); }
  std::string text() { return std::string(bytes()); }

  std::vector<int64_t> integers() {
    std::vector<int64_t> values(integer());
    for (int64_t& value : values) value = integer();
    return values;
  }

 private:
  std::string_view take(size_t count) {
    if (count > rest_.size()) throw std::logic_error("a request is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

struct Writer {
  std::string content;

  void integer(int64_t value) { content.append(reinterpret_cast<char*>(&value), sizeof value); }
  void text(const char* value) { bytes(value != nullptr ? value : ""); }

  void bytes(std::string_view value) {
    integer(value.size());
    content.append(value);
  }
};

}  // namespace host
