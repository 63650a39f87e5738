// A library that the plugin opens in enqueue, with a CUDA runtime of its own.
#include <cuda_runtime_api.h>

extern "C" int wait_for_device() { return cudaDeviceSynchronize(); }
