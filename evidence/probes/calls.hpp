// Reads the calls that calls.py wrote to the file PROBE_CALLS.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "safe_plugins.h"

namespace probe {

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "the probe failed at %s\n", what);
  std::exit(EXIT_FAILURE);
}

struct Field {
  std::string name;
  std::string values;
  sp_type type;
  int32_t length;
  bool is_weight;
};

struct Data {
  int64_t bytes;
  std::string pattern;  // which is repeated to fill them
};

struct PluginCall {
  std::string plugin;
  std::string version;
  std::vector<Field> fields;
  std::vector<sp_tensor> inputs;
  std::vector<Data> data;  // of the inputs
  std::vector<int64_t> output_bytes;
};

class CallReader {
 public:
  CallReader() { require(file_ != nullptr, "opening its calls"); }
  ~CallReader() { std::fclose(file_); }

  bool has_next() { return std::ungetc(std::getc(file_), file_) != EOF; }

  PluginCall next() {
    PluginCall call = {bytes(), bytes(), {}, {}, {}, {}};
    for (int64_t left = number(); left > 0; --left) {
      call.fields.push_back({bytes(), bytes(), code(), code(), number() != 0});
    }
    for (int64_t left = number(); left > 0; --left) {
      sp_tensor& input = call.inputs.emplace_back(sp_tensor{{code(), {}}, code(), code()});
      read(input.shape.extents, input.shape.rank * sizeof(int64_t));
      call.data.push_back({number(), bytes()});
    }
    for (int64_t left = number(); left > 0; --left) call.output_bytes.push_back(number());
    return call;
  }

 private:
  void read(void* to, size_t count) {
    require(std::fread(to, 1, count, file_) == count, "reading its calls");
  }

  int64_t number() {
    int64_t value = 0;
    read(&value, sizeof value);
    return value;
  }

  int32_t code() { return static_cast<int32_t>(number()); }

  std::string bytes() {
    std::string value(number(), 0);
    read(value.data(), value.size());
    return value;
  }

  std::FILE* const file_ = std::fopen(PROBE_CALLS, "rb");
};

}  // namespace probe
