#include "tensorrt/device.hpp"

#include <cuda_runtime_api.h>

#include <map>
#include <mutex>
#include <stdexcept>

namespace sp::tensorrt::device {
namespace {

void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void copy_to_device(void* target, const void* source, size_t bytes) {
  require(cudaMemcpy(target, source, bytes, cudaMemcpyHostToDevice));
  require(cudaStreamSynchronize(nullptr));  // the copy returns once it is staged
}

constexpr uint32_t kNoFaults = 0;

}  // namespace

const sp_backend* backend() { return sp_cuda_backend(); }

std::shared_ptr<void> upload(const void* data, size_t bytes) {
  void* address = nullptr;
  require(cudaMalloc(&address, bytes));
  std::shared_ptr<void> memory(address, cudaFree);
  copy_to_device(address, data, bytes);
  return memory;
}

uint32_t* fault_word() {
  static std::mutex mutex;
  // Never destroyed: by then the CUDA runtime may be gone.
  static auto& words = *new std::map<int, std::shared_ptr<void>>;
  int ordinal = 0;
  require(cudaGetDevice(&ordinal));
  const std::lock_guard lock(mutex);
  std::shared_ptr<void>& word = words[ordinal];
  if (!word) word = upload(&kNoFaults, sizeof kNoFaults);
  return static_cast<uint32_t*>(word.get());
}

uint32_t take_faults() {
  uint32_t* const word = fault_word();
  uint32_t faults = 0;
  require(cudaDeviceSynchronize());
  require(cudaMemcpy(&faults, word, sizeof faults, cudaMemcpyDeviceToHost));
  if (faults != 0) copy_to_device(word, &kNoFaults, sizeof kNoFaults);
  return faults;
}

}  // namespace sp::tensorrt::device
