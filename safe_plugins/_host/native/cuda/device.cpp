// Questions about the device, its context and errors.
#include <dlfcn.h>
#include <driver_types.h>

#include <cstring>

#include "limits.hpp"
#include "log.hpp"

namespace stand_in {
namespace {

constexpr int kVersion = 13000;
char context;  // its address is the handle

int attribute(int which) {
  switch (which) {
    case cudaDevAttrMaxThreadsPerBlock:
      return kMaxThreads;
    case cudaDevAttrMaxBlockDimX ... cudaDevAttrMaxBlockDimZ:
      return kMaxBlock[which - cudaDevAttrMaxBlockDimX];
    case cudaDevAttrMaxGridDimX ... cudaDevAttrMaxGridDimZ:
      return kMaxGrid[which - cudaDevAttrMaxGridDimX];
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return kSharedBytes;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return kOptInSharedBytes;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return kSharedBytesPerMultiprocessor;
    case cudaDevAttrWarpSize:
      return kWarpSize;
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor:
      return kRegisters;
    case cudaDevAttrMultiProcessorCount:
      return kMultiprocessors;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return kThreadsPerMultiprocessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor:
      return 32;
    case cudaDevAttrL2CacheSize:
      return kCacheBytes;
    case cudaDevAttrComputeCapabilityMajor:
      return kMajor;
    case cudaDevAttrComputeCapabilityMinor:
      return kMinor;
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrMemoryPoolsSupported:
      return 1;
    default:
      return 0;
  }
}

const char* error_name(int error) {
  switch (error) {
    case kSuccess:
      return "no error";
    case kInvalidValue:
      return "invalid argument";
    case kOutOfMemory:
      return "out of memory";
    case kInvalidConfiguration:
      return "invalid configuration argument";
    default:
      return "a call that the host does not answer";
  }
}

}  // namespace

EXPORT const char* sp_take_log() {
  const Entered entered;
  Log& log = the<Log>();
  log.taken.swap(log.lines);
  log.lines.clear();
  log.last_error = kSuccess;  // or one case's error would fail the next
  return log.taken.c_str();
}

// Each is logged, as the answer would need a GPU under TensorRT's own builder.
#define ANSWERS(name, Result, value) \
  EXPORT int name(Result* result) {  \
    const Entered entered;           \
    log("query", #name);             \
    *result = value;                 \
    return kSuccess;                 \
  }

ANSWERS(cudaGetDevice, int, 0)
ANSWERS(cudaGetDeviceCount, int, 1)
ANSWERS(cudaDriverGetVersion, int, kVersion)
ANSWERS(cudaRuntimeGetVersion, int, kVersion)
ANSWERS(cuDriverGetVersion, int, kVersion)
ANSWERS(cuDeviceGet, int, 0)
ANSWERS(cuDeviceGetCount, int, 1)
ANSWERS(cuCtxGetDevice, int, 0)
ANSWERS(cuCtxGetCurrent, void*, &context)
ANSWERS(cuCtxPopCurrent, void*, &context)
ANSWERS(cuDevicePrimaryCtxRetain, void*, &context)
ANSWERS(cudaEventElapsedTime, float, 1)
ANSWERS(cuEventElapsedTime, float, 1)

EXPORT int cuCtxGetId(void*, unsigned long long* result) {
  *result = 1;
  return kSuccess;
}

EXPORT int cudaStreamIsCapturing(Stream, int* result) {
  *result = cudaStreamCaptureStatusNone;
  return kSuccess;
}

EXPORT int cuStreamIsCapturing(Stream stream, int* result) {
  return cudaStreamIsCapturing(stream, result);
}

EXPORT int cudaStreamGetCaptureInfo(Stream stream, int* result) {
  return cudaStreamIsCapturing(stream, result);
}

EXPORT int cudaDeviceGetAttribute(int* result, int which) {
  const Entered entered;
  log("query", __func__);
  *result = attribute(which);
  return kSuccess;
}

EXPORT int cuDeviceGetAttribute(int* result, int which) {
  return cudaDeviceGetAttribute(result, which);
}

EXPORT int cudaGetDeviceProperties(cudaDeviceProp* result) {
  const Entered entered;
  log("query", __func__);
  *result = {};
  std::strcpy(result->name, "no GPU");
  result->major = kMajor, result->minor = kMinor;
  result->totalGlobalMem = kMemoryBytes;
  result->multiProcessorCount = kMultiprocessors;
  result->maxThreadsPerMultiProcessor = kThreadsPerMultiprocessor;
  result->maxThreadsPerBlock = kMaxThreads;
  result->warpSize = kWarpSize;
  result->regsPerBlock = result->regsPerMultiprocessor = kRegisters;
  result->sharedMemPerBlock = kSharedBytes;
  result->sharedMemPerBlockOptin = kOptInSharedBytes;
  result->sharedMemPerMultiprocessor = kSharedBytesPerMultiprocessor;
  result->l2CacheSize = kCacheBytes;
  std::memcpy(result->maxThreadsDim, kMaxBlock, sizeof kMaxBlock);
  std::memcpy(result->maxGridSize, kMaxGrid, sizeof kMaxGrid);
  return kSuccess;
}

EXPORT int cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = kMemoryBytes;
  return kSuccess;
}

EXPORT int cudaPeekAtLastError() {
  const Entered entered;
  return the<Log>().last_error;
}

EXPORT int cudaGetLastError() {
  const Entered entered;
  const Error error = the<Log>().last_error;
  the<Log>().last_error = kSuccess;
  return error;
}

EXPORT const char* cudaGetErrorName(int error) { return error_name(error); }
EXPORT const char* cudaGetErrorString(int error) { return error_name(error); }
EXPORT const char* cudnnGetErrorString(int error) { return error_name(error); }
EXPORT const char* cublasGetStatusName(int error) { return error_name(error); }
EXPORT const char* cublasGetStatusString(int error) { return error_name(error); }

EXPORT int cuGetErrorName(int error, const char** result) {
  *result = error_name(error);
  return kSuccess;
}

EXPORT int cuGetErrorString(int error, const char** result) {
  return cuGetErrorName(error, result);
}

EXPORT int cuGetProcAddress(const char* name, void** result) {
  const Entered entered;
  if ((*result = dlsym(RTLD_DEFAULT, name)) != nullptr) return kSuccess;
  log("unanswered", __func__, nullptr, name);
  return kNotFound;
}

EXPORT int cudaGetDriverEntryPoint(const char* name, void** result, uint64_t, int* status) {
  const int error = cuGetProcAddress(name, result);
  if (status != nullptr) *status = error != kSuccess;
  return error;
}

EXPORT int cudaGetDriverEntryPointByVersion(const char* name, void** result, unsigned,
                                            uint64_t flags, int* status) {
  return cudaGetDriverEntryPoint(name, result, flags, status);
}

}  // namespace stand_in
