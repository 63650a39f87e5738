// All that the adapter needs of CUDA. A failure is thrown.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace sp::tensorrt {

// A device, in one CUDA context. Any thread may use it, and keeps its own current context.
class Device {
 public:
  // In the calling thread's context, or in the first device's primary one if the thread has none.
  static Device current();

  int ordinal() const { return ordinal_; }

  // New memory that holds these bytes, ready for use on any stream.
  std::shared_ptr<void> upload(const void* data, size_t bytes) const;

  void synchronize_all() const;

  // Waits for the stream.
  uint32_t read_faults(const void* word, CUstream stream) const;
  // Waits for no stream, and disturbs no graph that is being captured.
  uint32_t peek_faults(const void* word) const;
  // Other bits stay, even those that a kernel is setting at that moment.
  void clear_faults(void* word, uint32_t bits, CUstream stream) const;

 private:
  class Entered;

  CUfunction clearing_kernel() const;

  CUcontext context_ = nullptr;
  unsigned long long context_id_ = 0;  // unlike the handle, it is never used again
  int ordinal_ = 0;
};

}  // namespace sp::tensorrt
