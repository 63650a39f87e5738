// The stand-in for CUDA answers a plugin's calls with no GPU, and logs them for ../../_calls.py.
// Its functions have CUDA's names without suffixes such as _v2 and _ptsz; the link adds those.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace stand_in {

// The runtime and the driver agree on these numbers.
enum Error {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidConfiguration = 9,
  kNotFound = 500,
  kNotSupported = 801
};

using Stream = void*;

// It is made at first use, as libraries register kernels while they load, and is never destroyed.
template <class State>
State& the() {
  static State& state = *new State;
  return state;
}

// Whether this thread's allocations are the plugin's, in enqueue.
inline thread_local bool is_heap_watched __attribute__((tls_model("initial-exec"))) = false;

// Every exported function begins with one.
class Entered {
 public:
  Entered() : was_watched_(is_heap_watched) {
    is_heap_watched = false;
    the<std::recursive_mutex>().lock();
  }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() {
    the<std::recursive_mutex>().unlock();
    is_heap_watched = was_watched_;
  }

 private:
  bool was_watched_;
};

struct Log {
  std::string lines, taken;
  Error last_error = kSuccess;
};

// One line: the kind, the function, the stream and a description, between tabs. A plugin may launch
// once for each of a million items, so only the first lines of each kind are kept.
inline void log(const char* kind, const std::string& function, Stream stream = nullptr,
                const std::string& description = "") {
  constexpr int kMaxLines = 2048;
  static auto& counts = *new std::map<std::string, int>;
  std::string& lines = the<Log>().lines;
  if (lines.empty()) counts.clear();
  const std::string key = std::string("\t") + kind + "\t";
  if (++counts[key] > kMaxLines) return;
  const std::string number = std::to_string(reinterpret_cast<intptr_t>(stream));
  const std::string line = kind + ("\t" + function) + "\t" + number + "\t" + description + "\n";
  lines += line;
  // A plugin often answers an error by ending the process, and the log with it.
  const std::string kept = "\tunanswered\tinvalid-launch\tout-of-bounds\twait\tblocking-copy\t";
  if (kept.find(key) == std::string::npos) return;
  const std::string marked = "\x1e" + line;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, marked.data(), marked.size());
}

inline Error fail(Error error) { return the<Log>().last_error = error; }

}  // namespace stand_in
