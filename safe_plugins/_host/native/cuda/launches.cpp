// Kernels: each launch is checked and logged, and none runs.
#include <driver_types.h>

#include <optional>

#include "arguments.hpp"
#include "limits.hpp"

namespace stand_in {
namespace {

struct Kernel {
  std::string mangled = "a kernel";
  const char* fat_binary = nullptr;
  std::optional<Signature> signature;
  std::vector<Parameter> layouts;
  size_t max_shared_bytes = kSharedBytes;
};

struct Kernels : std::map<const void*, Kernel> {};
struct Modules : std::map<const char*, DeviceCode> {};
struct NamedKernels : std::map<std::string, char> {};  // an entry's address is the handle

struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  Stream stream;
};

// <<<...>>> pushes one, and the kernel's stub pops it after the arguments have been evaluated.
struct Pending : std::vector<Configuration> {};

// CUlaunchConfig, as far as it matters.
struct DriverConfiguration {
  dim3 grid, block;
  unsigned shared_bytes;
  Stream stream;
};

std::string describe(dim3 size) {
  using std::to_string;
  if (size.y == 1 && size.z == 1) return to_string(size.x);
  return "(" + to_string(size.x) + ", " + to_string(size.y) + ", " + to_string(size.z) + ")";
}

bool exceeds(dim3 size, const int (&limit)[3]) {
  return int64_t{size.x} > limit[0] || int64_t{size.y} > limit[1] || int64_t{size.z} > limit[2];
}

const char* defect(const Kernel& kernel, const Configuration& with) {
  const dim3 grid = with.grid, block = with.block;
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return "no blocks";
  if (block.x == 0 || block.y == 0 || block.z == 0) return "no threads";
  if (exceeds(grid, kMaxGrid)) return "too many blocks";
  if (exceeds(block, kMaxBlock) || block.x * block.y * block.z > kMaxThreads) {
    return "too many threads in a block";
  }
  return with.shared_bytes > kernel.max_shared_bytes ? "too much shared memory" : nullptr;
}

void read_signature(Kernel& kernel) {
  const auto [module, is_new] = the<Modules>().try_emplace(kernel.fat_binary);
  if (is_new) module->second = read_fat_binary(kernel.fat_binary);
  kernel.signature = parse_signature(kernel.mangled);
  kernel.layouts = read_parameters(module->second, kernel.mangled);
}

Error launch(const void* handle, const Configuration& with, void** arguments) {
  const Entered entered;
  Kernel& kernel = the<Kernels>()[handle];
  if (!kernel.signature) read_signature(kernel);
  const std::string sizes = "<<<" + describe(with.grid) + ", " + describe(with.block) + ", " +
                            std::to_string(with.shared_bytes) + ">>>";
  if (const char* const reason = defect(kernel, with)) {
    log("invalid-launch", kernel.signature->name, with.stream, reason + (": " + sizes));
    return fail(kInvalidConfiguration);
  }
  const Arguments all = describe_arguments(*kernel.signature, kernel.layouts, arguments);
  log("work", kernel.signature->name, with.stream,
      sizes + all.certain + "\t" + all.possibly_padding);
  return kSuccess;
}

}  // namespace

EXPORT void* __cudaRegisterFatBinary(void* binary) { return binary; }
EXPORT char __cudaInitModule() { return 1; }

EXPORT void __cudaRegisterFunction(const char* fat_binary, const void* handle, char*,
                                   const char* mangled) {
  const Entered entered;
  the<Kernels>()[handle].fat_binary = fat_binary;
  the<Kernels>()[handle].mangled = mangled;
}

EXPORT int __cudaGetKernel(const void** result, const void* handle) {
  *result = handle;
  return kSuccess;
}

EXPORT int cuModuleGetFunction(const void** result, void*, const char* mangled) {
  const Entered entered;
  *result = &the<NamedKernels>()[mangled];
  the<Kernels>()[*result].mangled = mangled;
  return kSuccess;
}

EXPORT int cuLibraryGetKernel(const void** result, void* library, const char* mangled) {
  return cuModuleGetFunction(result, library, mangled);
}

EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t bytes, Stream stream) {
  const Entered entered;
  the<Pending>().push_back({grid, block, bytes, stream});
  return kSuccess;
}

EXPORT int __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* bytes, Stream* stream) {
  const Entered entered;
  if (the<Pending>().empty()) return fail(kInvalidConfiguration);
  const Configuration with = the<Pending>().back();
  the<Pending>().pop_back();
  *grid = with.grid, *block = with.block, *bytes = with.shared_bytes, *stream = with.stream;
  return kSuccess;
}

#define RUNTIME_LAUNCH(name)                                                                 \
  EXPORT int name(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t bytes, \
                  Stream stream) {                                                           \
    return launch(kernel, {grid, block, bytes, stream}, arguments);                          \
  }

RUNTIME_LAUNCH(cudaLaunchKernel)
RUNTIME_LAUNCH(__cudaLaunchKernel)
RUNTIME_LAUNCH(cudaLaunchCooperativeKernel)

EXPORT int cudaLaunchKernelExC(const cudaLaunchConfig_t* with, const void* kernel, void** all) {
  return launch(kernel, {with->gridDim, with->blockDim, with->dynamicSmemBytes, with->stream}, all);
}

#define DRIVER_LAUNCH(name)                                                                    \
  EXPORT int name(const void* kernel, unsigned x, unsigned y, unsigned z, unsigned block_x,    \
                  unsigned block_y, unsigned block_z, unsigned bytes, Stream stream,           \
                  void** arguments) {                                                          \
    return launch(kernel, {{x, y, z}, {block_x, block_y, block_z}, bytes, stream}, arguments); \
  }

DRIVER_LAUNCH(cuLaunchKernel)
DRIVER_LAUNCH(cuLaunchCooperativeKernel)

EXPORT int cuLaunchKernelEx(const DriverConfiguration* with, const void* kernel, void** all) {
  return launch(kernel, {with->grid, with->block, with->shared_bytes, with->stream}, all);
}

EXPORT int cudaFuncSetAttribute(const void* kernel, int attribute, int value) {
  const Entered entered;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return kSuccess;
  if (value < 0 || value > kOptInSharedBytes) return fail(kInvalidValue);
  the<Kernels>()[kernel].max_shared_bytes = value;
  return kSuccess;
}

EXPORT int cuFuncSetAttribute(const void* kernel, int attribute, int value) {
  return cudaFuncSetAttribute(kernel, attribute, value);
}

EXPORT int cudaFuncGetAttributes(cudaFuncAttributes* result, const void* kernel) {
  const Entered entered;
  *result = {};
  result->maxThreadsPerBlock = kMaxThreads;
  result->numRegs = kRegisters / kThreadsPerMultiprocessor;
  result->ptxVersion = result->binaryVersion = 10 * kMajor + kMinor;
  result->maxDynamicSharedSizeBytes = the<Kernels>()[kernel].max_shared_bytes;
  return kSuccess;
}

#define OCCUPANCY(name)                                                                       \
  EXPORT int name(int* blocks, const void*, int threads, size_t bytes) {                      \
    *blocks = std::min<size_t>({32, size_t{kThreadsPerMultiprocessor} / std::max(threads, 1), \
                                kSharedBytesPerMultiprocessor / std::max<size_t>(bytes, 1)}); \
    return kSuccess;                                                                          \
  }

OCCUPANCY(cudaOccupancyMaxActiveBlocksPerMultiprocessor)
OCCUPANCY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)
OCCUPANCY(cuOccupancyMaxActiveBlocksPerMultiprocessor)

}  // namespace stand_in
