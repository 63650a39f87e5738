#include "tensorrt/standard/device.hpp"

#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

#include "tensorrt/standard/logging.hpp"
#include "tensorrt/standard/platform.hpp"

// In two steps, because cuda.h renames most functions with macros.
#define SP_TEXT(name) #name
#define SP_DRIVER(name) DriverFunction<decltype(name)>(SP_TEXT(name))

namespace sp::tensorrt {
namespace {

template <class Function>
class DriverFunction {
 public:
  explicit DriverFunction(const char* name)
      : name_(name), function_(reinterpret_cast<Function*>(platform::driver_function(name))) {}

  template <class... Arguments>
  CUresult attempt(Arguments... arguments) const noexcept {
    return function_(arguments...);
  }

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    if (const CUresult error = attempt(arguments...); error != CUDA_SUCCESS) {
      const char* words = "an unknown error";
      SP_DRIVER(cuGetErrorName).attempt(error, &words);
      throw std::runtime_error(std::string(name_) + " failed with " +
                               (words != nullptr ? words : std::to_string(error)));
    }
  }

 private:
  const char* name_;
  Function* function_;
};

// Allows what would otherwise invalidate a graph that is being captured.
class RelaxedCapture {
 public:
  RelaxedCapture() { exchange_(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange_.attempt(&mode_); }

 private:
  DriverFunction<decltype(cuThreadExchangeStreamCaptureMode)> exchange_ =
      SP_DRIVER(cuThreadExchangeStreamCaptureMode);
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// The driver has no atomic write of its own. safe_plugins/_runtime/cuda.py has the same kernel.
constexpr const char* kClearingKernel = R"(
.version 7.0
.target sm_80
.address_size 64
.visible .entry keep_bits(.param .u64 word, .param .u32 kept) {
  .reg .u64 address;
  .reg .b32 mask;
  ld.param.u64 address, [word];
  ld.param.b32 mask, [kept];
  red.and.b32 [address], mask;
  ret;
}
)";

CUdeviceptr address_of(const void* memory) { return reinterpret_cast<uintptr_t>(memory); }

}  // namespace

// Makes the context current for as long as it lives.
class Device::Entered {
 public:
  explicit Entered(const Device& device) {
    if (!exists(device)) throw std::runtime_error("its CUDA context has been destroyed");
    SP_DRIVER(cuCtxPushCurrent)(device.context_);
  }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() {
    CUcontext popped = nullptr;
    pop_.attempt(&popped);
  }

  static bool exists(const Device& device) {
    unsigned long long id = 0;
    return SP_DRIVER(cuCtxGetId).attempt(device.context_, &id) == CUDA_SUCCESS &&
           id == device.context_id_;
  }

 private:
  DriverFunction<decltype(cuCtxPopCurrent)> pop_ = SP_DRIVER(cuCtxPopCurrent);
};

Device Device::current() {
  Device device;
  SP_DRIVER(cuInit)(0U);
  SP_DRIVER(cuCtxGetCurrent)(&device.context_);
  if (device.context_ != nullptr) {
    SP_DRIVER(cuCtxGetDevice)(&device.ordinal_);
  } else {
    SP_DRIVER(cuDevicePrimaryCtxRetain)(&device.context_, device.ordinal_);
  }
  SP_DRIVER(cuCtxGetId)(device.context_, &device.context_id_);
  return device;
}

std::shared_ptr<void> Device::upload(const void* data, size_t bytes) const {
  const Entered entered(*this);
  CUdeviceptr address = 0;
  SP_DRIVER(cuMemAlloc)(&address, bytes);
  const auto free = [device = *this](void* memory) {
    guarded(kLibrary, false, [&] {
      if (!Entered::exists(device)) return false;  // the memory went with it
      const Entered again(device);
      const RelaxedCapture relaxed;
      SP_DRIVER(cuMemFree)(address_of(memory));
      return true;
    });
  };
  std::shared_ptr<void> memory(reinterpret_cast<void*>(static_cast<uintptr_t>(address)), free);
  SP_DRIVER(cuMemcpyHtoD)(address, data, bytes);
  SP_DRIVER(cuStreamSynchronize)(nullptr);  // the copy returns once it is staged
  return memory;
}

void Device::synchronize_all() const {
  const Entered entered(*this);
  SP_DRIVER(cuCtxSynchronize)();
}

uint32_t Device::read_faults(const void* word, CUstream stream) const {
  const Entered entered(*this);
  uint32_t faults = 0;
  SP_DRIVER(cuMemcpyDtoHAsync)(&faults, address_of(word), sizeof faults, stream);
  SP_DRIVER(cuStreamSynchronize)(stream);
  return faults;
}

uint32_t Device::peek_faults(const void* word) const {
  const Entered entered(*this);
  const RelaxedCapture relaxed;
  const auto destroy = [call = SP_DRIVER(cuStreamDestroy)](CUstream one) { call.attempt(one); };
  CUstream stream = nullptr;
  SP_DRIVER(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING);
  const std::unique_ptr<CUstream_st, decltype(destroy)> held(stream, destroy);
  return read_faults(word, stream);
}

void Device::clear_faults(void* word, uint32_t bits, CUstream stream) const {
  const Entered entered(*this);
  uint32_t kept = ~bits;
  void* arguments[] = {static_cast<void*>(&word), &kept};
  const auto launch = SP_DRIVER(cuLaunchKernel);
  launch(clearing_kernel(), 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, arguments, nullptr);
  SP_DRIVER(cuStreamSynchronize)(stream);
}

// Loaded at a context's first fault, and unloaded with the context.
CUfunction Device::clearing_kernel() const {
  static std::mutex mutex;
  static auto& kernels = *new std::map<unsigned long long, CUfunction>;
  const std::lock_guard lock(mutex);
  CUfunction& kernel = kernels[context_id_];
  if (kernel == nullptr) {
    const RelaxedCapture relaxed;
    CUmodule module = nullptr;
    SP_DRIVER(cuModuleLoadData)(&module, kClearingKernel);
    SP_DRIVER(cuModuleGetFunction)(&kernel, module, "keep_bits");
  }
  return kernel;
}

}  // namespace sp::tensorrt
