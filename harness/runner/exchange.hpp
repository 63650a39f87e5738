// Numbers and byte strings, on standard input and output. The other end is in
// safe_plugins/fuzz/_native/runner.py.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace runner {

inline void require(bool holds, const char* complaint) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", complaint);
  std::_Exit(EXIT_FAILURE);
}

inline bool has_request() { return std::ungetc(std::getchar(), stdin) != EOF; }

inline void receive(void* data, size_t bytes) {
  require(std::fread(data, 1, bytes, stdin) == bytes, "the request is cut short");
}

inline int64_t receive_number() {
  int64_t number;
  receive(&number, sizeof number);
  return number;
}

inline int32_t receive_code() { return static_cast<int32_t>(receive_number()); }

inline std::string receive_bytes() {
  std::string bytes(receive_number(), 0);
  receive(bytes.data(), bytes.size());
  return bytes;
}

inline void send_number(int64_t number) { std::fwrite(&number, sizeof number, 1, stdout); }

inline void send_bytes(std::string_view bytes) {
  send_number(bytes.size());
  if (!bytes.empty()) std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

}  // namespace runner
