// The CUDA driver, which is NVIDIA's or the stand-in of ../cuda, and device memory.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace host {

inline void* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) throw std::runtime_error("no NVIDIA driver (libcuda.so.1) was found");
  return dlsym(driver, name);
}

// Callers pass exactly the types of cuda.h, with pointers for handles and device addresses.
template <class... Arguments>
int try_driver(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(driver_function(name));
  if (function == nullptr) throw std::runtime_error(std::string("the driver lacks ") + name);
  return function(arguments...);
}

inline std::string error_name(int error) {
  const char* name = nullptr;
  try_driver("cuGetErrorName", error, &name);
  return name != nullptr ? name : "error " + std::to_string(error);
}

template <class... Arguments>
void driver(const char* name, Arguments... arguments) {
  if (const int error = try_driver(name, arguments...)) {
    throw std::runtime_error(std::string(name) + " failed with " + error_name(error));
  }
}

// What only the stand-in has. With NVIDIA's driver these are null.
struct StandIn {
  template <class Function>
  static Function* find(const char* name) {
    return reinterpret_cast<Function*>(driver_function(name));
  }

  const char* (*take_log)() = find<const char*()>("sp_take_log");
  void (*watch_heap)(bool) = find<void(bool)>("sp_watch_heap");
  void (*label)(void*, size_t, const char*) = find<void(void*, size_t, const char*)>("sp_label");
  void* (*allocate)(const char*, size_t) = find<void*(const char*, size_t)>("sp_allocate");
  int (*release)(const char*, void*) = find<int(const char*, void*)>("sp_release");
  int64_t (*plugin_bytes)() = find<int64_t()>("sp_plugin_bytes");
};

inline const StandIn& stand_in() {
  static const StandIn functions;
  return functions;
}

inline std::string take_log() { return stand_in().take_log ? stand_in().take_log() : ""; }

// Makes the first device's primary context current, as the CUDA runtime would, and gives a stream.
inline void* open_device() {
  constexpr unsigned kNonBlocking = 1;
  void *context = nullptr, *stream = nullptr;
  int device = 0;
  driver("cuInit", 0U);
  driver("cuDeviceGet", &device, 0);
  driver("cuDevicePrimaryCtxRetain", &context, device);
  driver("cuCtxSetCurrent", context);
  driver("cuStreamCreate", &stream, kNonBlocking);
  return stream;
}

// Device memory for the plugin, through one of TensorRT's allocators.
inline void* allocate_for_plugin(const char* method, size_t bytes) {
  if (bytes == 0) return nullptr;
  if (stand_in().allocate) return stand_in().allocate(method, bytes);
  void* memory = nullptr;
  return try_driver("cuMemAlloc_v2", &memory, bytes) == 0 ? memory : nullptr;
}

inline bool release_for_plugin(const char* method, void* memory) {
  if (memory == nullptr) return true;
  if (stand_in().release) return stand_in().release(method, memory) == 0;
  return try_driver("cuMemFree_v2", memory) == 0;
}

// A buffer of the host's, between two guard regions. It is aligned as TensorRT's are.
class Buffer {
 public:
  Buffer(const std::string& label, size_t bytes) : bytes_(bytes) {
    driver("cuMemAlloc_v2", &start_, bytes + 2 * kGuardBytes);
    for (char* guard : {start_, data() + bytes})
      driver("cuMemsetD8_v2", guard, kGuard, kGuardBytes);
    if (stand_in().label) stand_in().label(data(), bytes, label.c_str());
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { try_driver("cuMemFree_v2", start_); }

  char* data() const { return start_ + kGuardBytes; }

  void fill(unsigned char value) const {
    if (bytes_ != 0) driver("cuMemsetD8_v2", data(), value, bytes_);
  }

  void write(std::string_view content) const {
    if (content.size() != bytes_) throw std::logic_error("the data has not its tensor's size");
    if (bytes_ != 0) driver("cuMemcpyHtoD_v2", data(), content.data(), bytes_);
  }

  std::string read() const { return read(data(), bytes_); }

  // The stand-in refuses to copy from a guard until the host has taken the buffer back.
  void take_back() const {
    if (stand_in().label) stand_in().label(start_, bytes_ + 2 * kGuardBytes, "a freed buffer");
  }

  bool is_underrun() const { return is_changed(start_); }
  bool is_overrun() const { return is_changed(data() + bytes_); }

 private:
  static constexpr size_t kGuardBytes = 4096;
  static constexpr unsigned char kGuard = 0xC3;

  static std::string read(const char* from, size_t bytes) {
    std::string content(bytes, '\0');
    if (bytes != 0) driver("cuMemcpyDtoH_v2", content.data(), from, bytes);
    return content;
  }

  static bool is_changed(const char* guard) {
    return read(guard, kGuardBytes) != std::string(kGuardBytes, static_cast<char>(kGuard));
  }

  char* start_ = nullptr;
  size_t bytes_;
};

}  // namespace host
