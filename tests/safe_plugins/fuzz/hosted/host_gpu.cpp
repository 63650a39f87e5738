// In the place of a GPU's driver and runtime, for scale.hpp alone: its kernel runs on the host.
// A stream runs nothing until it is awaited, so a host that reads too early sees no result.
#include <driver_types.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

namespace {

using Work = std::vector<std::function<void()>>;
using Kernel = void(const float*, float*, const float*, int, long);

Work pending, *captured = nullptr;
int launches = 0;

template <class T>
T at(void* argument) {
  return *static_cast<T*>(argument);
}

int give(void** result, void* value) {
  *result = value;
  return 0;
}

}  // namespace

#define SUCCEEDS(name) \
  int name() { return 0; }

extern "C" {

SUCCEEDS(cuInit)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuGetErrorName)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(__cudaRegisterFunction)
// The faults that use these are found before anything runs here.
SUCCEEDS(cudaStreamSynchronize)
SUCCEEDS(cudaMemcpyAsync)
SUCCEEDS(cudaMemsetAsync)
SUCCEEDS(cudaMemsetAsync_ptsz)
SUCCEEDS(cudaGraphUpload)
SUCCEEDS(cudaStreamCreate)
SUCCEEDS(cudaStreamWaitEvent)
SUCCEEDS(cudaEventCreate)
SUCCEEDS(cudaEventRecord)
SUCCEEDS(cublasCreate_v2)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSscal_v2)

int cuStreamCreate(void** stream) { return give(stream, &pending); }
int cuMemAlloc_v2(void** memory, size_t bytes) { return give(memory, std::malloc(bytes)); }
int cudaMalloc(void** memory, size_t bytes) { return give(memory, std::malloc(bytes)); }
int cuMemFree_v2(void* memory) { return std::free(memory), 0; }
int cudaFree(void* memory) { return std::free(memory), 0; }
int cuMemsetD8_v2(void* to, unsigned char byte, size_t n) { return std::memset(to, byte, n), 0; }
int cudaMemcpy(void* to, void* from, size_t bytes) { return std::memcpy(to, from, bytes), 0; }
int cuMemcpyHtoD_v2(void* to, void* from, size_t bytes) { return cudaMemcpy(to, from, bytes); }
int cuMemcpyDtoH_v2(void* to, void* from, size_t bytes) { return cudaMemcpy(to, from, bytes); }

int cuCtxSynchronize() {
  for (const auto& work : pending) work();
  pending.clear();
  return captured != nullptr;
}

int cudaLaunchKernel(Kernel* kernel, dim3, dim3, void** all) {
  (captured != nullptr ? *captured : pending)
      .push_back(std::bind(kernel, at<float*>(all[0]), at<float*>(all[1]), at<float*>(all[2]),
                           at<int>(all[3]), at<long>(all[4])));
  launches += captured == nullptr;
  return 0;
}

int cudaLaunchKernelExC(void*, Kernel* kernel, void** all) {
  return cudaLaunchKernel(kernel, {}, {}, all);
}

int cudaStreamIsCapturing(void*, int* status) { return *status = captured != nullptr, 0; }
int cuStreamBeginCapture_v2() { return captured = new Work, 0; }
int cuStreamEndCapture(void*, Work** graph) { return *graph = captured, captured = nullptr, 0; }
int cuGraphInstantiateWithFlags(void** copy, Work* graph) { return give(copy, new Work(*graph)); }
int cuGraphDestroy(Work* graph) { return delete graph, 0; }
int cuGraphExecDestroy(Work* graph) { return delete graph, 0; }

int cuGraphLaunch(Work* graph) {
  pending.insert(pending.end(), graph->begin(), graph->end());
  launches += graph->size();
  return 0;
}

// Each launch takes a millisecond.
int cuEventCreate(void** event) { return give(event, new int); }
int cuEventRecord(int* event) { return *event = launches, 0; }
int cuEventElapsedTime(float* time, int* start, int* end) { return *time = *end - *start, 0; }
}
