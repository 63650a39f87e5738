// Allocations, copies and fills. Copies and fills really happen, if they stay within their buffers.
#include <driver_types.h>

#include "regions.hpp"

namespace stand_in {
namespace {

// A generated call may clear gigabytes that nothing will read.
constexpr size_t kMaxClearedBytes = size_t{1} << 26;

struct Symbols : std::map<const void*, char*> {};

Error allocate(const char* function, void** result, size_t bytes, bool is_pinned = false) {
  const Entered entered;
  log("allocation", function, nullptr, std::to_string(bytes) + " bytes");
  *result = bytes != 0 ? the<Regions>().allocate(bytes) : nullptr;
  if (*result == nullptr) return bytes != 0 ? fail(kOutOfMemory) : kSuccess;
  the<Regions>().around(*result)->is_pinned = is_pinned;
  return kSuccess;
}

Error release(const char* function, void* memory) {
  const Entered entered;
  if (memory == nullptr) return kSuccess;
  log("release", function);
  return the<Regions>().release(memory) ? kSuccess : fail(kInvalidValue);
}

bool is_within(const char* function, const void* start, size_t bytes, bool must_be_on_device) {
  const Region* const region = the<Regions>().around(start);
  if (region != nullptr ? region->holds(start, bytes) : start != nullptr && !must_be_on_device) {
    return true;
  }
  const std::string limit = region == nullptr ? "which is not device memory"
                                              : "which has " + std::to_string(region->bytes);
  log("out-of-bounds", function, nullptr,
      std::to_string(bytes) + " bytes at " + the<Regions>().describe(start) + ", " + limit);
  fail(kInvalidValue);
  return false;
}

struct Rows {
  size_t width, count = 1, to_pitch = 0, from_pitch = 0;
  size_t span(size_t pitch) const { return (count - 1) * pitch + width; }
};

constexpr bool kBlocks = true, kAsync = false;

Error copy(const char* function, void* to, const void* from, Rows rows, int kind, bool blocks,
           Stream stream = nullptr) {
  const Entered entered;
  if (rows.width == 0 || rows.count == 0) return kSuccess;
  const bool is_between_devices = kind == cudaMemcpyDeviceToDevice;
  if (!is_within(function, to, rows.span(rows.to_pitch),
                 is_between_devices || kind == cudaMemcpyHostToDevice) ||
      !is_within(function, from, rows.span(rows.from_pitch),
                 is_between_devices || kind == cudaMemcpyDeviceToHost)) {
    return kInvalidValue;
  }
  Regions& regions = the<Regions>();
  const bool is_pageable = regions.around(to) == nullptr || regions.around(from) == nullptr;
  log(blocks || is_pageable ? "blocking-copy" : "work", function, stream,
      std::to_string(rows.width * rows.count) + " bytes from " + regions.describe(from) + " to " +
          regions.describe(to));
  if (!is_pageable && rows.width * rows.count > kMaxClearedBytes) return kSuccess;
  for (size_t row = 0; row < rows.count; ++row) {
    std::memmove(static_cast<char*>(to) + row * rows.to_pitch,
                 static_cast<const char*>(from) + row * rows.from_pitch, rows.width);
  }
  return kSuccess;
}

template <class T>
Error fill(const char* function, void* to, T value, Rows rows, Stream stream = nullptr) {
  const Entered entered;
  const size_t elements = rows.width;
  rows.width *= sizeof value;
  if (rows.width == 0 || rows.count == 0) return kSuccess;
  if (!is_within(function, to, rows.span(rows.to_pitch), true)) return kInvalidValue;
  log("work", function, stream,
      std::to_string(rows.width * rows.count) + " bytes of " + std::to_string(value) + " to " +
          the<Regions>().describe(to));
  for (size_t row = 0; rows.width * rows.count <= kMaxClearedBytes && row < rows.count; ++row) {
    std::fill_n(reinterpret_cast<T*>(static_cast<char*>(to) + row * rows.to_pitch), elements,
                value);
  }
  return kSuccess;
}

char* address_of(const void* symbol, size_t offset) {
  const Entered entered;
  char* const start = the<Symbols>()[symbol];
  return start != nullptr ? start + offset : nullptr;
}

}  // namespace

// For the host.

EXPORT void sp_label(char* begin, size_t bytes, const char* label) {
  const Entered entered;
  Region& region = *the<Regions>().around(begin);
  region = {region.mapped_bytes, begin, bytes, label};
}

EXPORT void* sp_allocate(const char* method, size_t bytes) {
  void* memory = nullptr;
  allocate(method, &memory, bytes);
  return memory;
}

EXPORT int sp_release(const char* method, void* memory) { return release(method, memory); }

EXPORT int64_t sp_plugin_bytes() {
  const Entered entered;
  return the<Regions>().plugin_bytes();
}

// The runtime and the driver. Arguments after those that are named make no difference here.

#define ALLOCATES(name, is_pinned) \
  EXPORT int name(void** result, size_t bytes) { return allocate(#name, result, bytes, is_pinned); }
#define RELEASES(name) \
  EXPORT int name(void* memory) { return release(#name, memory); }

ALLOCATES(cudaMalloc, false)
ALLOCATES(cudaMallocAsync, false)
ALLOCATES(cudaMallocFromPoolAsync, false)
ALLOCATES(cudaMallocManaged, false)
ALLOCATES(cudaMallocHost, true)
ALLOCATES(cudaHostAlloc, true)
ALLOCATES(cuMemAlloc, false)
ALLOCATES(cuMemAllocAsync, false)
ALLOCATES(cuMemAllocManaged, false)
ALLOCATES(cuMemAllocHost, true)
ALLOCATES(cuMemHostAlloc, true)
RELEASES(cudaFree)
RELEASES(cudaFreeAsync)
RELEASES(cudaFreeHost)
RELEASES(cuMemFree)
RELEASES(cuMemFreeAsync)
RELEASES(cuMemFreeHost)

EXPORT int cudaMallocPitch(void** result, size_t* pitch, size_t width, size_t height) {
  constexpr size_t kAlignment = 512;
  *pitch = (width + kAlignment - 1) / kAlignment * kAlignment;
  return allocate(__func__, result, *pitch * height);
}

EXPORT int cudaHostGetDevicePointer(void** result, void* memory) {
  *result = memory;
  return kSuccess;
}

EXPORT int cudaPointerGetAttributes(cudaPointerAttributes* result, void* pointer) {
  const Entered entered;
  *result = {};
  if (const Region* const region = the<Regions>().around(pointer)) {
    result->type = region->is_pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    result->devicePointer = pointer;
    result->hostPointer = region->is_pinned ? pointer : nullptr;
  }
  return kSuccess;
}

EXPORT int cudaMemcpy(void* to, const void* from, size_t bytes, int kind) {
  return copy(__func__, to, from, {bytes}, kind, kBlocks);
}

EXPORT int cudaMemcpyAsync(void* to, const void* from, size_t bytes, int kind, Stream stream) {
  return copy(__func__, to, from, {bytes}, kind, kAsync, stream);
}

EXPORT int cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                        size_t width, size_t height, int kind) {
  return copy(__func__, to, from, {width, height, to_pitch, from_pitch}, kind, kBlocks);
}

EXPORT int cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                             size_t width, size_t height, int kind, Stream stream) {
  return copy(__func__, to, from, {width, height, to_pitch, from_pitch}, kind, kAsync, stream);
}

#define COPIES(name, kind)                                                          \
  EXPORT int name(void* to, const void* from, size_t bytes) {                       \
    return copy(__func__, to, from, {bytes}, kind, kBlocks);                        \
  }                                                                                 \
  EXPORT int name##Async(void* to, const void* from, size_t bytes, Stream stream) { \
    return copy(__func__, to, from, {bytes}, kind, kAsync, stream);                 \
  }

COPIES(cuMemcpy, cudaMemcpyDefault)
COPIES(cuMemcpyHtoD, cudaMemcpyHostToDevice)
COPIES(cuMemcpyDtoH, cudaMemcpyDeviceToHost)
COPIES(cuMemcpyDtoD, cudaMemcpyDeviceToDevice)

#define FILLS(name, Given, Element)                                            \
  EXPORT int name(void* to, Given value, size_t count) {                       \
    return fill(__func__, to, static_cast<Element>(value), {count});           \
  }                                                                            \
  EXPORT int name##Async(void* to, Given value, size_t count, Stream stream) { \
    return fill(__func__, to, static_cast<Element>(value), {count}, stream);   \
  }

FILLS(cudaMemset, int, uint8_t)
FILLS(cuMemsetD8, uint8_t, uint8_t)
FILLS(cuMemsetD16, uint16_t, uint16_t)
FILLS(cuMemsetD32, uint32_t, uint32_t)

EXPORT int cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return fill(__func__, to, static_cast<uint8_t>(value), {width, height, pitch});
}

EXPORT int cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                             Stream stream) {
  return fill(__func__, to, static_cast<uint8_t>(value), {width, height, pitch}, stream);
}

// __device__ and __constant__ variables.

EXPORT void __cudaRegisterVar(void*, const void* symbol, char*, const char* name, int,
                              size_t bytes) {
  const Entered entered;
  the<Symbols>()[symbol] = the<Regions>().allocate(bytes, name);
}

EXPORT void __cudaRegisterManagedVar(void*, void** pointer, char*, const char* name, int,
                                     size_t bytes) {
  const Entered entered;
  *pointer = the<Regions>().allocate(bytes, name);
}

EXPORT int cudaGetSymbolAddress(void** result, const void* symbol) {
  return (*result = address_of(symbol, 0)) != nullptr ? kSuccess : kInvalidValue;
}

EXPORT int cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                              int kind) {
  return copy(__func__, address_of(symbol, offset), from, {bytes}, kind, kBlocks);
}

EXPORT int cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                   size_t offset, int kind, Stream stream) {
  return copy(__func__, address_of(symbol, offset), from, {bytes}, kind, kAsync, stream);
}

EXPORT int cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                int kind) {
  return copy(__func__, to, address_of(symbol, offset), {bytes}, kind, kBlocks);
}

EXPORT int cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                     int kind, Stream stream) {
  return copy(__func__, to, address_of(symbol, offset), {bytes}, kind, kAsync, stream);
}

}  // namespace stand_in
