// The parts of the struct that a user's kernels receive. docs/own-plugins.md describes them.
// All can be passed to a CUDA kernel by value.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/backend.hpp"
#include "core/float_environment.hpp"
#include "scaffold/elements.hpp"

// For a function that CPU kernels and CUDA kernels both call.
#ifdef __CUDACC__
#define SP_DEVICE_INLINE __device__ inline
#else
#define SP_DEVICE_INLINE inline
#endif

namespace plugin::SP_TARGET {

// Null, or a string literal that says why the kernel did not run.
using Error = sp::DeviceError;

// For count >= 0 and size > 0.
SP_INLINE constexpr int64_t ceil_div(int64_t count, int64_t size) {
  return sp::ceil_div(count, size);
}

struct Descriptor {
  int64_t shape[SP_MAX_RANK];
  int32_t rank;
  sp_type type;
  sp_format format;
  bool is_present;

  // The number of elements, without a format's padding.
  SP_INLINE int64_t size() const {
    int64_t elements = is_present ? 1 : 0;
    for (int32_t axis = 0; axis < SP_MAX_RANK; ++axis) elements *= axis < rank ? shape[axis] : 1;
    return elements;
  }
};

// `data` may be null if there are no elements, and is null in workspace_bytes.
template <class T>
struct Tensor : Descriptor {
  T* data;

  SP_INLINE T& operator[](int64_t index) const { return data[index]; }
};

// A tensor for which the spec allows several types. `Void` is const unless it is an output.
template <class Void, class... Types>
struct AnyTensor : Descriptor {
  Void* data;

  // Its `data` is null if the tensor has another type.
  template <class T>
  SP_INLINE auto as() const {
    static_assert((std::is_same_v<T, Types> || ...), "the spec does not give the tensor this type");
    using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;
    return Tensor<Element>{*this, type == kTypeCode<T> ? static_cast<Element*>(data) : nullptr};
  }

  // Calls body(T{}) for the tensor's type T.
  template <class Body>
  void with_type(Body body) const {
    ((type == kTypeCode<Types> ? static_cast<void>(body(Types{})) : void()), ...);
  }
};

template <class T, int32_t kCapacity>
struct List {
  T items[kCapacity];
  int32_t length;

  SP_INLINE int32_t size() const { return length; }
  SP_INLINE const T& operator[](int64_t index) const { return items[index]; }
};

template <int32_t kCapacity>
struct Text {
  char items[kCapacity + 1];  // with a final zero
  int32_t length;

  SP_INLINE bool operator==(const char* other) const {
    int32_t at = 0;
    while (at < length && other[at] != '\0' && other[at] == items[at]) ++at;
    return at == length && other[at] == '\0';
  }
  SP_INLINE bool operator!=(const char* other) const { return !(*this == other); }
};

// What every call has, besides its tensors and attributes.
class Resources {
 public:
  Resources() = default;
  explicit Resources(const sp::Launch& launch)
      : workspace(launch.workspace),
#ifdef SP_CUDA_KERNELS
        stream(static_cast<cudaStream_t>(launch.stream)),
#else
        threads(launch.threads),
        pool_(launch.parallel_for),
#endif
        fault_word_(launch.fault_word) {
  }

  void* workspace;  // workspace_bytes of anything, aligned to SP_WORKSPACE_ALIGNMENT

  // Tells the caller of bad data, by SP_FAULT bits. With CUDA, only a kernel may call it.
#ifdef __CUDACC__
  __device__ void report_faults(uint32_t faults) const {
    atomicOr(fault_word_.address, fault_word_.bits_for(faults));
  }
#else
  void report_faults(uint32_t faults) const {
    __atomic_fetch_or(fault_word_.address, fault_word_.bits_for(faults), __ATOMIC_RELAXED);
  }
#endif

#ifdef SP_CUDA_KERNELS
  cudaStream_t stream;
#else
  int32_t threads;

  // Calls body(index) for each index below `count`, on up to `threads` threads.
  template <class Body>
  void parallel_for(int64_t count, Body body) const {
    const int64_t tasks = sp::min<int64_t>(threads, count);
    // Not inlined, so that no arithmetic moves across a change of the floating-point mode. Its own
    // calls are, since g++'s TSan misses the store of a struct that a function returns.
    auto run_task = [&](int64_t task) __attribute__((noinline, flatten)) {
      const int64_t share = ceil_div(count, tasks), end = sp::min(count, (task + 1) * share);
      for (int64_t index = task * share; index < end; ++index) body(index);
    };
    const auto enter = [](void* closure, int32_t task) {
      const sp::DefaultFloatEnvironment environment;
      (*static_cast<decltype(run_task)*>(closure))(task);
    };
    if (pool_ != nullptr && tasks > 1) {
      pool_->run(pool_->context, static_cast<int32_t>(tasks), enter, &run_task);
    } else {
      for (int64_t task = 0; task < tasks; ++task) run_task(task);
    }
  }

 private:
  const sp_parallel_for* pool_;
#endif

 private:
  sp::FaultWord fault_word_;
};

}  // namespace plugin::SP_TARGET
