// What test_machine_code.py must find fault with. It is compiled, and never run.
#include <cuda_fp16.h>

// More values are live across the barrier than the bounds leave registers for.
__global__ void __launch_bounds__(1024, 2) spills(float* data) {
  float values[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) values[i] = data[i * 1024 + threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 64; ++i) data[i * 1024 + (threadIdx.x ^ 32)] = values[i];
}

__global__ void has_a_frame(int* data) {
  int counts[64] = {};
  for (int i = 0; i < data[0]; ++i) ++counts[data[i]];
  data[threadIdx.x] = counts[threadIdx.x];
}

template <class T, int N>
__global__ void narrow(const T* in, T* out) {
  for (int i = 0; i < N; ++i) out[threadIdx.x * N + i] = in[threadIdx.x * N + i];
}
template __global__ void narrow<float, 1>(const float*, float*);
template __global__ void narrow<float, 4>(const float*, float*);

template <class T, int N>
__global__ void wide(const uint4* in, uint4* out) {
  out[threadIdx.x] = in[threadIdx.x];
}
template __global__ void wide<__half, 8>(const uint4*, uint4*);

__global__ void adds_floats(float* sum) { atomicAdd(sum + threadIdx.x, 1.0F); }
__global__ void adds_halves(__half* sum) { atomicAdd(sum + threadIdx.x, __half(1.0F)); }
__global__ void sets_bits(unsigned* word) { atomicOr(word + threadIdx.x, 1U); }

__global__ void adds_shared_floats(float* out) {
  __shared__ float sums[32];
  atomicAdd(sums + threadIdx.x / 2, 1.0F);
  out[threadIdx.x] = sums[threadIdx.x];
}

__global__ void allocates(int** out) { *out = new int; }
