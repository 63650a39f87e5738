// All that the kernels need beyond CUDA's own language. The tests' host executor replaces this
// file.
#pragma once

#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>
#include <cuda_runtime.h>

#include <cstdint>

#include "core/backend.hpp"
#include "core/element_types.hpp"

namespace sp::cuda {

template <class... Parameters, class... Arguments>
DeviceError start_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                         unsigned shared_bytes, void* stream, const Arguments&... arguments) {
  const cudaLaunchConfig_t config{blocks,  threads, shared_bytes, static_cast<cudaStream_t>(stream),
                                  nullptr, 0};
  const cudaError_t error = cudaLaunchKernelEx(&config, kernel, arguments...);
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

// The block's `shared_bytes`, aligned to 16.
__device__ __forceinline__ void* dynamic_shared() {
  extern __shared__ uint4 memory[];
  return memory;
}

// Both addresses are aligned to 16. The bytes are there once this thread has awaited them.
__device__ __forceinline__ void copy_16_async(void* shared, const void* global) {
  __pipeline_memcpy_async(shared, global, 16);
}

__device__ __forceinline__ void await_copies() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

// `global` moved on by count * stride_bytes, in one instruction. Left to itself, the compiler
// rebuilds each address from the kernel's arguments in 64 bits, at ten times the cost.
template <class T>
__device__ __forceinline__ T* offset_pointer(T* global, uint32_t count,
                                             uint32_t stride_bytes = sizeof(T)) {
  T* result;
  asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(result) : "r"(count), "r"(stride_bytes), "l"(global));
  __builtin_assume(__isGlobal(result));
  return result;
}

// One instruction. The compiler splits a plain store whose words come from different branches.
template <class Bits>
__device__ __forceinline__ void store_whole(Bits* global, Bits bits) {
  __stwb(global, bits);
}

// NaN wins, and +0 beats -0.
__device__ __forceinline__ float maximum(float a, float b) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}

__device__ __forceinline__ __half maximum(__half a, __half b) { return __hmax_nan(a, b); }
__device__ __forceinline__ __half2 maximum(__half2 a, __half2 b) { return __hmax2_nan(a, b); }

// These three are written out because cuda_bf16.h would slow the build of every kernel.
__device__ __forceinline__ BFloat16 maximum(BFloat16 a, BFloat16 b) {
  asm("max.NaN.bf16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits));
  return a;
}

__device__ __forceinline__ BFloat16x2 maximum(BFloat16x2 a, BFloat16x2 b) {
  asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a.bits) : "r"(b.bits));
  return a;
}

// Rounds half to even. NaN stays NaN.
__device__ __forceinline__ BFloat16x2 round_to_bfloat16(float low, float high) {
  BFloat16x2 result;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(result.bits) : "f"(high), "f"(low));
  return result;
}

// Rounds half to even and saturates. NaN gives zero.
__device__ __forceinline__ int32_t round_to_int8(float value) {
  int32_t result;
  asm("cvt.rni.sat.s8.f32 %0, %1;" : "=r"(result) : "f"(value));
  return result;
}

}  // namespace sp::cuda
