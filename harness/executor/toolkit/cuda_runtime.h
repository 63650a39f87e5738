// Stands in for CUDA's header, for a user's kernels. It adds the everyday parts of the language
// that our own kernels do without. The build has rewritten each `<<<` as an executor::Launch.
#pragma once

#include <math.h>

#include <type_traits>

#include "../language.hpp"

// g++'s TSan does not see the store in `array[i] = function()` of a struct, unless it is inlined.
#undef __global__
#define __global__ __attribute__((flatten))

#define __align__(bytes) __attribute__((aligned(bytes)))
#define __constant__

constexpr int warpSize = executor::kLanes;

struct dim3 : executor::Dimensions {
  constexpr dim3(unsigned in_x = 1, unsigned in_y = 1, unsigned in_z = 1)
      : Dimensions{in_x, in_y, in_z} {}
};

inline int2 make_int2(int x, int y) { return {x, y}; }
inline int4 make_int4(int x, int y, int z, int w) { return {x, y, z, w}; }
inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

// ---- The runtime. A launch that a GPU would refuse ends the process, so no error is ever left.

using cudaStream_t = struct CUstream_st*;
enum cudaError_t { cudaSuccess };

inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t) { return "no error"; }

#define EXECUTOR_REFUSES(function, reason)              \
  template <class... Arguments>                         \
  cudaError_t function(Arguments...) {                  \
    static_assert(sizeof...(Arguments) == ~0U, reason); \
    return cudaSuccess;                                 \
  }
EXECUTOR_REFUSES(cudaMalloc, "a safe plugin does not allocate: use call.workspace")
EXECUTOR_REFUSES(cudaMallocAsync, "a safe plugin does not allocate: use call.workspace")
EXECUTOR_REFUSES(cudaMemset, "a safe plugin fills memory with a kernel")
EXECUTOR_REFUSES(cudaMemsetAsync, "a safe plugin fills memory with a kernel")
EXECUTOR_REFUSES(cudaMemcpy, "a safe plugin copies with a kernel")
EXECUTOR_REFUSES(cudaMemcpyAsync, "a safe plugin copies with a kernel")
EXECUTOR_REFUSES(cudaStreamSynchronize, "a safe plugin does not wait")
EXECUTOR_REFUSES(cudaDeviceSynchronize, "a safe plugin does not wait")
#undef EXECUTOR_REFUSES

namespace executor {

// kernel<<<configuration>>>(arguments) is Launch{}.of(kernel)(configuration)(arguments).
struct Launch {
  Site site;

  template <class Kernel>
  auto of(Kernel kernel) const {
    return [kernel, site = site](dim3 blocks, dim3 threads, size_t shared_bytes = 0,
                                 cudaStream_t stream = nullptr) {
      if (stream == nullptr) fail("bad launch: pass call.stream, not the default stream", site);
      if (blocks.x == 0 || blocks.y == 0 || blocks.z == 0) {
        fail("bad launch: no blocks. Skip the launch when a tensor is empty", site);
      }
      return [=](auto... arguments) {
        auto thread = [&] { kernel(arguments...); };
        const auto call = [](void* closure) { (*static_cast<decltype(thread)*>(closure))(); };
        launch(blocks, threads, shared_bytes < ~0U ? shared_bytes : ~0U, call, &thread);
      };
    };
  }
};

template <class T, class Update>
T update_atomically(T* address, Update update) {
  static_assert(std::is_integral_v<T>,
                "a floating-point atomic gives other bits on each run: sum in a fixed order");
  static_assert(sizeof(T) >= 4 && !std::is_same_v<T, long> && !std::is_same_v<T, unsigned long>,
                "CUDA's atomics take int, unsigned and unsigned long long");
  const T old = __atomic_load_n(address, __ATOMIC_RELAXED);  // no other fiber runs in between
  __atomic_store_n(address, update(old), __ATOMIC_RELAXED);
  return old;
}

}  // namespace executor

// ---- Device functions. Each is a template, so that a plain one in language.hpp prevails.

#define EXECUTOR_ATOMIC(function, result)                                                    \
  template <class T>                                                                         \
  T function(T* address, std::common_type_t<T> value) {                                      \
    return executor::update_atomically(address,                                              \
                                       [=]([[maybe_unused]] T old) -> T { return result; }); \
  }
EXECUTOR_ATOMIC(atomicAdd, uint64_t(old) + uint64_t(value))
EXECUTOR_ATOMIC(atomicSub, uint64_t(old) - uint64_t(value))
EXECUTOR_ATOMIC(atomicMin, value < old ? value : old)
EXECUTOR_ATOMIC(atomicMax, old < value ? value : old)
EXECUTOR_ATOMIC(atomicAnd, old& value)
EXECUTOR_ATOMIC(atomicOr, old | value)
EXECUTOR_ATOMIC(atomicXor, old ^ value)
EXECUTOR_ATOMIC(atomicExch, value)
#undef EXECUTOR_ATOMIC

template <class T>
T atomicCAS(T* address, std::common_type_t<T> expected, std::common_type_t<T> value) {
  return executor::update_atomically(address, [=](T old) { return old == expected ? value : old; });
}

// As fminf and fmaxf, they prefer a number to NaN.
template <class A, class B, class Common = std::common_type_t<A, B>>
Common min(A a, B b) {
  return Common(b) < Common(a) || a != a ? b : a;
}

template <class A, class B, class Common = std::common_type_t<A, B>>
Common max(A a, B b) {
  return Common(a) < Common(b) || a != a ? b : a;
}

#define EXECUTOR_FUNCTION(type, function, parameters, result) \
  template <class = void>                                     \
  type function parameters {                                  \
    return result;                                            \
  }
EXECUTOR_FUNCTION(int, __float_as_int, (float value), __builtin_bit_cast(int, value))
EXECUTOR_FUNCTION(unsigned, __float_as_uint, (float value), __builtin_bit_cast(unsigned, value))
EXECUTOR_FUNCTION(float, __int_as_float, (int bits), __builtin_bit_cast(float, bits))
EXECUTOR_FUNCTION(float, __uint_as_float, (unsigned bits), __builtin_bit_cast(float, bits))
EXECUTOR_FUNCTION(float, __fdividef, (float a, float b), a / b)
EXECUTOR_FUNCTION(float, __fmaf_rn, (float a, float b, float c), fmaf(a, b, c))
EXECUTOR_FUNCTION(float, __saturatef, (float value), fminf(fmaxf(value, 0), 1))
EXECUTOR_FUNCTION(int, __clz, (int value), value == 0 ? 32 : __builtin_clz(value))
EXECUTOR_FUNCTION(int, __any_sync, (unsigned mask, int vote, executor::Site site = {}),
                  __ballot_sync(mask, vote, site) != 0)
EXECUTOR_FUNCTION(int, __all_sync, (unsigned mask, int vote, executor::Site site = {}),
                  __ballot_sync(mask, vote, site) == mask)
EXECUTOR_FUNCTION(int, __syncthreads_and, (int vote, executor::Site site = {}),
                  !__syncthreads_or(!vote, site))
#undef EXECUTOR_FUNCTION

// The C library declares these four names, and does not define them. A GPU's are less accurate.
#define __expf expf
#define __logf logf
#define __sinf sinf
#define __cosf cosf
#define __ldg(address) (*(address))
