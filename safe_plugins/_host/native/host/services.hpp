// What TensorRT lends to a plugin: a logger, an error recorder, allocators and a context.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "device.hpp"
#include "tensorrt.hpp"

namespace host {

// To standard error, where the plugin's own output goes. Enqueue may log, so this allocates
// nothing.
inline void print(const char* label, const char* message) {
  const auto part = [](const char* text) { return iovec{const_cast<char*>(text), strlen(text)}; };
  const iovec line[] = {part(label), part(message != nullptr ? message : ""), part("\n")};
  [[maybe_unused]] const ssize_t written = writev(STDERR_FILENO, line, 3);
}

struct Logger : ILogger, ILoggerFinder {
  void log(Severity severity, const char* message) noexcept override {
    if (severity > Severity::kWARNING) return;
    print(severity == Severity::kWARNING ? "warning: " : "error: ", message);
  }
  ILogger* findLogger() override { return this; }
};

#ifdef HOST_HAS_SAFE
using RecorderBase = safe::ISafeRecorder;
#else
using RecorderBase = IErrorRecorder;
#endif

// It prints each error and keeps none.
struct Recorder : RecorderBase {
  int32_t getNbErrors() const noexcept override { return 0; }
  ErrorCode getErrorCode(int32_t) const noexcept override { return ErrorCode::kINVALID_ARGUMENT; }
  ErrorDesc getErrorDesc(int32_t) const noexcept override { return ""; }
  bool hasOverflowed() const noexcept override { return false; }
  void clear() noexcept override {}
  RefCount incRefCount() noexcept override { return ++references; }
  RefCount decRefCount() noexcept override { return --references; }

  bool reportError(ErrorCode, ErrorDesc message) noexcept override {
    print("error: ", message);
    return true;
  }

#ifdef HOST_HAS_SAFE
  bool reportWarn(ErrorDesc message) noexcept override {
    print("warning: ", message);
    return false;
  }
#endif

  std::atomic<RefCount> references{1};
};

struct Allocator : IGpuAllocator {
  void* allocate(uint64_t bytes, uint64_t, AllocatorFlags) noexcept override {
    return allocate_for_plugin("IGpuAllocator::allocate", bytes);
  }
  bool deallocate(void* memory) noexcept override {
    return release_for_plugin("IGpuAllocator::deallocate", memory);
  }
};

// A library may register itself while it loads, and use these until the process ends.
template <class Service>
Service& the() {
  static Service& service = *new Service;
  return service;
}

struct Context : IPluginResourceContext {
  IGpuAllocator* getGpuAllocator() const noexcept override { return &the<Allocator>(); }
  IErrorRecorder* getErrorRecorder() const noexcept override { return &the<Recorder>(); }
};

// The safe runtime's RuntimeErrorInformation, which kernels write.
struct ErrorMask : Buffer {
  ErrorMask() : Buffer("the error mask", sizeof(uint64_t)) {}
};

#ifdef HOST_HAS_SAFE
struct SafeAllocator : safe::ISafeMemAllocator {
  void* allocate(uint64_t bytes, uint64_t, safe::MemoryPlacement placement, safe::MemoryUsage,
                 safe::ISafeRecorder&) noexcept override {
    if (stand_in().allocate || placement == safe::MemoryPlacement::kGPU) {
      return allocate_for_plugin("ISafeMemAllocator::allocate", bytes);
    }
    constexpr unsigned kAttachGlobal = 1;  // managed memory serves every other placement
    void* memory = nullptr;
    return try_driver("cuMemAllocManaged", &memory, bytes, kAttachGlobal) == 0 ? memory : nullptr;
  }
  bool deallocate(void* memory, safe::MemoryPlacement, safe::ISafeRecorder&) noexcept override {
    return release_for_plugin("ISafeMemAllocator::deallocate", memory);
  }
};

struct SafeContext : safe::ISafePluginResourceContext {
  safe::ISafeMemAllocator* getSafeMemAllocator() const noexcept override {
    return &the<SafeAllocator>();
  }
  safe::ISafeRecorder* getSafeRecorder() const noexcept override { return &the<Recorder>(); }
  safe::RuntimeErrorInformation* getRuntimeErrorInformation() const noexcept override {
    return reinterpret_cast<safe::RuntimeErrorInformation*>(the<ErrorMask>().data());
  }
};
#endif

// The services that enqueue may ask for, so that making one never counts as its allocation.
inline void make_services() {
  the<Logger>();
  the<Recorder>();
  the<Allocator>();
  the<ErrorMask>();
#ifdef HOST_HAS_SAFE
  the<SafeAllocator>();
#endif
}

}  // namespace host
