// An integer atomic finds each cell's last interval. One block then sums 32 channels of a cell, in
// the order of its points, so every run gives the same bits.
#include "indices.hpp"

namespace plugin::cuda {

constexpr int kThreads = 32;

__global__ void clear(int* owners, int cells) {
  const int cell = blockIdx.x * kThreads + threadIdx.x;
  if (cell < cells) owners[cell] = -1;
}

__global__ void claim(Call call, int* owners) {
  const int interval = blockIdx.x * kThreads + threadIdx.x;
  const int64_t cell = interval < call.starts.size() ? cell_of(call, interval) : -1;
  if (cell >= 0) atomicMax(&owners[cell], interval);
}

__global__ void pool(Call call, const int* owners) {
  __shared__ Point tile[kThreads];
  const int64_t channels = call.feat.shape[3], channel = blockIdx.y * kThreads + threadIdx.x;
  const int owner = owners[blockIdx.x], length = owner < 0 ? 0 : call.lengths[owner];
  float sum = 0;
  for (int64_t done = 0; done < length; done += kThreads) {
    const unsigned count = min(length - done, int64_t{kThreads});
    if (threadIdx.x < count)
      tile[threadIdx.x] = point_at(call, call.starts[owner] + done + threadIdx.x);
    __syncthreads();  // the tile is written
    for (unsigned at = 0; at < count && channel < channels; ++at) {
      const auto [pixel, weight] = tile[at];
      if (pixel >= 0) sum += weight * call.feat[pixel * channels + channel];
    }
    __syncthreads();  // the tile is read
  }
  if (channel < channels) call.bev[blockIdx.x * channels + channel] = sum;
}

int64_t workspace_bytes(const Call& call) { return call.out_height * call.out_width * sizeof(int); }

Error run(const Call& call) {
  const int cells = call.out_height * call.out_width;
  int* const owners = static_cast<int*>(call.workspace);
  clear<<<ceil_div(cells, kThreads), kThreads, 0, call.stream>>>(owners, cells);
  if (const int64_t blocks = ceil_div(call.starts.size(), kThreads); blocks > 0) {
    claim<<<blocks, kThreads, 0, call.stream>>>(call, owners);
  }
  const dim3 grid(cells, ceil_div(call.feat.shape[3], kThreads));
  pool<<<grid, kThreads, 0, call.stream>>>(call, owners);
  return nullptr;
}

}  // namespace plugin::cuda
