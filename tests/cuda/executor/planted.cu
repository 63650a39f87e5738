// Small kernels, each with a fault that can be switched on: `planted NAME [faulty]`. Each should
// write 0, 1, 2, ... to the output.
#include <cstdio>
#include <cstring>

#include "cuda/launch.cuh"

using namespace sp::cuda;

namespace {

constexpr int kThreads = 2 * kWarpSize;
constexpr int kSpare = 4;  // of the input, so that a load can be misaligned and yet within it

#define PLANTED(name) __global__ void name(bool is_faulty, [[maybe_unused]] const int* in, int* out)

// Whichever warp runs first, the result is right: only TSan can tell.
PLANTED(block_barrier) {
  __shared__ int values[kThreads];
  const int thread = threadIdx.x;
  values[thread] = in[thread];
  if (!is_faulty) __syncthreads();
  out[thread] = values[thread ^ kWarpSize] == -1 ? -1 : thread;
}

struct Pair {
  int first, second;
};

__device__ Pair pair_from(int first) { return {first, first + 1}; }

PLANTED(returned_struct) {
  __shared__ Pair pairs[kThreads];
  const int thread = threadIdx.x;
  pairs[thread] = pair_from(in[thread]);
  if (!is_faulty) __syncthreads();
  out[thread] = pairs[thread ^ kWarpSize].first == -1 ? -1 : thread;
}

PLANTED(barrier_before_reuse) {
  int* values = static_cast<int*>(dynamic_shared());
  const int thread = threadIdx.x;
  values[thread] = thread ^ kWarpSize;
  __syncthreads();
  out[thread] = values[thread ^ kWarpSize];
  if (!is_faulty) __syncthreads();
  values[thread] = thread ^ kWarpSize;
}

// A shuffle brings lanes together, but does not order their memory.
PLANTED(warp_barrier) {
  __shared__ int values[kThreads];
  values[threadIdx.x ^ 1] = threadIdx.x ^ 1;
  __shfl_sync(kWholeWarp, 0, 0);
  if (!is_faulty) __syncwarp();
  out[threadIdx.x] = values[threadIdx.x];
}

PLANTED(global_read) { out[threadIdx.x] = in[threadIdx.x + kSpare + is_faulty] - kSpare; }
PLANTED(global_write) { out[threadIdx.x + is_faulty] = threadIdx.x; }

template <class T>
SP_DEVICE T through_shared(T value, int slot) {
  __shared__ T values[kThreads];
  T* volatile unbounded = values;  // so that it is ASan which notices, and not UBSan
  unbounded[slot] = value;
  return unbounded[slot];
}

PLANTED(static_overrun) {
  out[threadIdx.x] = through_shared(in[threadIdx.x], threadIdx.x + is_faulty);
}

PLANTED(dynamic_overrun) {
  int* values = static_cast<int*>(dynamic_shared()) + is_faulty;
  out[threadIdx.x] = values[threadIdx.x] = threadIdx.x;
}

// Neither zeros nor what the last block left may be relied on.
PLANTED(static_unwritten) {
  __shared__ int zeros[kThreads];
  if (!is_faulty || blockIdx.x == 0) zeros[threadIdx.x] = 0;
  out[threadIdx.x] = threadIdx.x + zeros[threadIdx.x];
}

PLANTED(dynamic_unwritten) {
  int* zeros = static_cast<int*>(dynamic_shared());
  if (!is_faulty || blockIdx.x == 0) zeros[threadIdx.x] = 0;
  out[threadIdx.x] = threadIdx.x + zeros[threadIdx.x];
}

PLANTED(wide_load) {
  const auto pack = load<4>(reinterpret_cast<const float*>(in) + threadIdx.x / 4 * 4 + is_faulty);
  out[threadIdx.x] = sp::bit_cast<int>(pack.words[threadIdx.x % 4]) - is_faulty;
}

PLANTED(wide_store) {
  if (threadIdx.x % 4 != 0) return;
  store(reinterpret_cast<float*>(out) + threadIdx.x + is_faulty,
        load<4>(reinterpret_cast<const float*>(in) + threadIdx.x));
}

SP_DEVICE void copy_through_shared(const int* in, int* out, bool awaits) {
  int* values = static_cast<int*>(dynamic_shared());
  if (threadIdx.x % 4 == 0) copy_16_async(values + threadIdx.x, in + threadIdx.x);
  if (awaits) await_copies();
  __syncthreads();
  out[threadIdx.x] = values[threadIdx.x];
  await_copies();
}

PLANTED(late_await) { copy_through_shared(in, out, !is_faulty); }
PLANTED(misaligned_copy) { copy_through_shared(in + is_faulty, out, true); }
PLANTED(copy_overrun) { copy_through_shared(in + 2 * kSpare * is_faulty, out, true); }

// A whole warp may leave ahead of a barrier, but a part of one may not.
PLANTED(early_exit) {
  out[threadIdx.x] = threadIdx.x;
  if (threadIdx.x >= kWarpSize + is_faulty * 1U) return;
  __syncthreads();
}

PLANTED(divergent_shuffle) {
  if (threadIdx.x % 2 == 0 || !is_faulty) {
    out[threadIdx.x] = __shfl_xor_sync(kWholeWarp, threadIdx.x ^ 1, 1);
  } else {
    out[threadIdx.x] = __shfl_xor_sync(kWholeWarp, threadIdx.x ^ 1, 1);
  }
}

PLANTED(different_barriers) {
  out[threadIdx.x] = threadIdx.x;
  if (is_faulty && threadIdx.x < kWarpSize) __syncthreads();
  __syncthreads();
}

PLANTED(copy_input) { out[threadIdx.x] = in[threadIdx.x] + is_faulty; }

struct Size {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes = 0;
};

constexpr Size kGrid{2, kThreads, kThreads * sizeof(int)};

struct Plant {
  const char* name;
  void (*kernel)(bool, const int*, int*);
  Size faulty_grid = kGrid;
};

#define NAMED(kernel) {#kernel, kernel}
constexpr Plant kPlants[] = {
    NAMED(block_barrier),
    NAMED(returned_struct),
    NAMED(barrier_before_reuse),
    NAMED(warp_barrier),
    NAMED(global_read),
    NAMED(global_write),
    NAMED(static_overrun),
    NAMED(dynamic_overrun),
    NAMED(static_unwritten),
    NAMED(dynamic_unwritten),
    NAMED(wide_load),
    NAMED(wide_store),
    NAMED(late_await),
    NAMED(misaligned_copy),
    NAMED(copy_overrun),
    NAMED(early_exit),
    NAMED(divergent_shuffle),
    NAMED(different_barriers),
    {"no_blocks", copy_input, {0, kThreads}},
    {"too_many_blocks", copy_input, {1U << 31, kThreads}},
    {"too_many_threads", copy_input, {1, 1024 + kWarpSize}},
    {"partial_warp", copy_input, {1, kThreads - 1}},
    {"too_much_shared", copy_input, {1, kThreads, 48 * 1024 + 1}},
};

const char* run(const Plant& plant, bool is_faulty) {
  alignas(kWideBytes) static int in[kThreads + kSpare];
  alignas(kWideBytes) static int out[kThreads];
  for (int i = 0; i < kThreads + kSpare; ++i) in[i] = i;
  const Size grid = is_faulty ? plant.faulty_grid : kGrid;
  const char* error = start_kernel(plant.kernel, grid.blocks, grid.threads, grid.shared_bytes,
                                   nullptr, is_faulty, +in, +out);
  if (error != nullptr) return error;
  return std::memcmp(in, out, sizeof out) == 0 ? nullptr : "wrong output";
}

}  // namespace

int main(int count, char** arguments) {
  const char* error = "no such kernel";
  for (const Plant& plant : kPlants) {
    if (count > 1 && std::strcmp(plant.name, arguments[1]) == 0) error = run(plant, count > 2);
  }
  if (error != nullptr) std::fprintf(stderr, "%s\n", error);
  return error != nullptr;
}
