// As much of CUDA's driver as the adapters use, on host memory, for machines without a GPU. It has
// two devices. It is strict about contexts, and gives a destroyed one's handle to the next.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "safe_plugins.h"

namespace simulated {

enum Result { kSuccess = 0, kInvalidContext = 201, kDestroyed = 709, kCapturing = 900 };
constexpr int kRelaxedMode = 2, kNonBlocking = 1;

struct Context {
  unsigned long long id;  // 0 when the handle is free
  int device;
};

struct Allocation {
  unsigned long long context;
  size_t bytes;
  uint32_t queued_bits;  // what a kernel that has not finished will set
  void* stream;
};

Context contexts[32];
Context* primaries[2];
unsigned long long last_id = 0;
std::map<void*, Allocation> allocations;
std::string kernel_text;
thread_local std::vector<Context*> stack;
thread_local int capture_mode = 0;

unsigned long long current_id() { return stack.empty() ? 0 : stack.back()->id; }

bool is_reachable(void* address) {
  return allocations.count(address) != 0 && allocations[address].context == current_id();
}

template <class Predicate>
Result finish(Predicate is_awaited) {
  for (auto& [address, of] : allocations) {
    if (of.queued_bits != 0 && of.context == current_id() && is_awaited(of.stream)) {
      *static_cast<uint32_t*>(address) |= std::exchange(of.queued_bits, 0);
    }
  }
  return current_id() != 0 ? kSuccess : kInvalidContext;
}

}  // namespace simulated

extern "C" {

// What the tests read and set.
int32_t primary_count = 0;
int32_t is_capturing = 0;  // set back by a call that would invalidate the capture
int32_t reads_before_failure = -1;
uint32_t bits_set_after_a_read = 0;

int32_t allocation_count() { return static_cast<int32_t>(simulated::allocations.size()); }
const char* kernel_text() { return simulated::kernel_text.c_str(); }

// The CPU kernels finish at once. This takes their faults back until `stream` is awaited.
void leave_running_on(void* stream) {
  for (auto& [address, of] : simulated::allocations) {
    if (of.bytes != sizeof(uint32_t)) continue;
    if (const uint32_t bits = std::exchange(*static_cast<uint32_t*>(address), 0)) {
      of.queued_bits = bits;
      of.stream = stream;
    }
  }
}

// Comes before the real one when this library is opened globally.
const sp_backend* sp_cuda_backend() { return sp_cpu_backend(0); }
}

namespace simulated {

Result unless_capturing(bool is_allowed, Result result) {
  return !is_allowed && std::exchange(is_capturing, 0) != 0 ? kCapturing : result;
}

Result write(int* target, int value) {
  *target = value;
  return kSuccess;
}

extern "C" {

Result cuInit(unsigned) { return kSuccess; }
Result cuDeviceGetCount(int* count) { return write(count, 2); }
Result cuDeviceGet(int* device, int ordinal) { return write(device, ordinal); }

Result cuGetErrorName(int, const char** name) {
  *name = "a simulated error";
  return kSuccess;
}

Result cuCtxCreate_v4(Context** made, void*, unsigned, int device) {
  for (*made = contexts; (*made)->id != 0;) ++*made;
  **made = {++last_id, device};
  stack.push_back(*made);
  return kSuccess;
}

Result cuCtxDestroy_v2(Context* context) {
  for (auto one = allocations.begin(); one != allocations.end();) {
    if (one->second.context == context->id) std::free(one->first);
    one = one->second.context == context->id ? allocations.erase(one) : std::next(one);
  }
  if (!stack.empty() && stack.back() == context) stack.pop_back();
  context->id = 0;
  return kSuccess;
}

Result cuDevicePrimaryCtxRetain(Context** context, int device) {
  ++primary_count;
  if (primaries[device] == nullptr) {
    cuCtxCreate_v4(&primaries[device], nullptr, 0, device);
    stack.pop_back();
  }
  *context = primaries[device];
  return kSuccess;
}

Result cuCtxGetId(Context* context, unsigned long long* id) {
  *id = context->id;
  return *id != 0 ? kSuccess : kDestroyed;
}

Result cuCtxGetCurrent(Context** context) {
  *context = stack.empty() ? nullptr : stack.back();
  return kSuccess;
}

Result cuCtxGetDevice(int* device) {
  return current_id() != 0 ? write(device, stack.back()->device) : kInvalidContext;
}

Result cuCtxPushCurrent_v2(Context* context) {
  stack.push_back(context);
  return kSuccess;
}

Result cuCtxPopCurrent_v2(Context** context) {
  *context = stack.back();
  stack.pop_back();
  return kSuccess;
}

Result cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return kSuccess;
}

Result cuCtxSynchronize() {
  return unless_capturing(false, finish([](void*) { return true; }));
}

Result cuStreamSynchronize(void* stream) {
  return unless_capturing(stream != nullptr && capture_mode == kRelaxedMode,
                          finish([&](void* other) { return other == stream; }));
}

Result cuStreamCreate(void** stream, unsigned flags) {
  *stream = std::malloc(1);
  return unless_capturing(flags == kNonBlocking, kSuccess);
}

Result cuStreamDestroy_v2(void* stream) {
  std::free(stream);
  return kSuccess;
}

Result cuMemAlloc_v2(void** address, size_t bytes) {
  if (current_id() == 0) return kInvalidContext;
  *address = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  allocations[*address] = {current_id(), bytes, 0, nullptr};
  return kSuccess;
}

Result cuMemFree_v2(void* address) {
  if (!is_reachable(address)) std::abort();  // nobody would see an error
  allocations.erase(address);
  std::free(address);
  return unless_capturing(capture_mode == kRelaxedMode, kSuccess);
}

Result cuMemcpyHtoD_v2(void* address, const void* source, size_t bytes) {
  if (!is_reachable(address)) return kInvalidContext;
  std::memcpy(address, source, bytes);
  return kSuccess;
}

Result cuMemcpyDtoHAsync_v2(void* target, void* address, size_t bytes, void* stream) {
  if (!is_reachable(address) || reads_before_failure-- == 0) return kInvalidContext;
  finish([&](void* other) { return other == stream; });
  std::memcpy(target, address, bytes);
  *static_cast<uint32_t*>(address) |= std::exchange(bits_set_after_a_read, 0);
  return kSuccess;
}

// A module and its function are both the identifier of their context.
Result cuModuleLoadData(unsigned long long* module, const char* text) {
  simulated::kernel_text = text;
  *module = current_id();
  return kSuccess;
}

Result cuModuleGetFunction(unsigned long long* function, unsigned long long module,
                           const char* name) {
  *function = module;
  const bool has_it = simulated::kernel_text.find(std::string(name) + "(") != std::string::npos;
  return has_it ? kSuccess : kInvalidContext;
}

// The only kernel is the one that clears bits.
Result cuLaunchKernel(unsigned long long function, unsigned, unsigned, unsigned, unsigned, unsigned,
                      unsigned, unsigned, void*, void** arguments, void**) {
  auto* const word = *static_cast<uint32_t**>(arguments[0]);
  if (function != current_id() || !is_reachable(word)) return kInvalidContext;
  *word &= *static_cast<uint32_t*>(arguments[1]);
  return kSuccess;
}

// How cuda.bindings finds them.
Result cuGetProcAddress_v2(const char* name, void** function, int, uint64_t, int*) {
#define ENTRY(name, suffix)                      \
  {                                              \
    #name, reinterpret_cast<void*>(name##suffix) \
  }
  static const std::map<std::string, void*> functions{
      ENTRY(cuInit, ),
      ENTRY(cuDeviceGetCount, ),
      ENTRY(cuDeviceGet, ),
      ENTRY(cuGetErrorName, ),
      ENTRY(cuGetProcAddress, _v2),
      ENTRY(cuCtxCreate, _v4),
      ENTRY(cuCtxDestroy, _v2),
      ENTRY(cuDevicePrimaryCtxRetain, ),
      ENTRY(cuCtxGetId, ),
      ENTRY(cuCtxGetCurrent, ),
      ENTRY(cuCtxGetDevice, ),
      ENTRY(cuCtxPushCurrent, _v2),
      ENTRY(cuCtxPopCurrent, _v2),
      ENTRY(cuThreadExchangeStreamCaptureMode, ),
      ENTRY(cuCtxSynchronize, ),
      ENTRY(cuStreamSynchronize, ),
      ENTRY(cuStreamCreate, ),
      ENTRY(cuStreamDestroy, _v2),
      ENTRY(cuMemAlloc, _v2),
      ENTRY(cuMemFree, _v2),
      ENTRY(cuMemcpyHtoD, _v2),
      ENTRY(cuMemcpyDtoHAsync, _v2),
      ENTRY(cuModuleLoadData, ),
      ENTRY(cuModuleGetFunction, ),
      ENTRY(cuLaunchKernel, ),
  };
  const auto found = functions.find(name);
  *function = found != functions.end() ? found->second : nullptr;
  return kSuccess;
}
}

}  // namespace simulated
