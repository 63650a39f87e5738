// Preloaded, this gives the adapters the CPU kernels in the place of CUDA's.
#include "safe_plugins.h"

const sp_backend* sp_cuda_backend() { return sp_cpu_backend(0); }
