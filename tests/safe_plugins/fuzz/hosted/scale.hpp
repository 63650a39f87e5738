// y = gain * x + bias, for every interface in plugins.cpp. The variable FAULT plants one fault.
#pragma once

#include <NvInferRuntime.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

extern "C" {
void __cudaRegisterFunction(void*, const void*, char*, const char*);
int cudaMemsetAsync_ptsz(void*, int, size_t, cudaStream_t);
int cublasCreate_v2(void**);
int cublasSetStream_v2(void*, cudaStream_t);
int cublasSscal_v2(void*);
[[gnu::weak]] void launch(const char*, void*, const void*, int, cudaStream_t);  // of structs.cu
}

inline bool has(std::string_view fault) {
  const char* const planted = std::getenv("FAULT");
  return planted != nullptr && fault == planted;
}

// host_gpu.cpp calls a kernel once, for the whole grid.
inline void kernel(const float* x, float* y, const float* bias, int gain, long count) {
  static int runs = 0;
  const bool is_long = count > 4;
  for (long at = 0; at < count - (is_long && has("unwritten")); ++at) y[at] = gain * x[at] + *bias;
  if (is_long && has("overrun")) y[count] = 0;
  if (is_long && has("underrun")) y[-1] = 0;
  if (is_long && has("input written")) const_cast<float*>(x)[0] += 1;
  if (is_long && has("other bits")) y[0] += ++runs;
}

// A real runtime would want a fat binary first.
inline const bool is_registered = !has("unregistered") && [] {
  const char* const name = has("no layout") ? "scale" : "_Z5scalePKfPfS0_il";
  __cudaRegisterFunction(nullptr, reinterpret_cast<void*>(kernel), nullptr, name);
  return true;
}();

class Scale {
 public:
  static constexpr size_t kWorkspace = 64;
  int32_t values[2] = {0, -1};  // gain and bias

  static const nvinfer1::PluginFieldCollection* declared() {
    using nvinfer1::PluginFieldType;
    static const nvinfer1::PluginField fields[] = {{"gain", nullptr, PluginFieldType::kINT32, 1},
                                                   {"bias", nullptr, PluginFieldType::kINT32, 1}};
    static const nvinfer1::PluginFieldCollection all{2, fields};
    return &all;
  }

  bool read(const nvinfer1::PluginFieldCollection& all) {
    for (int32_t index = 0; index < all.nbFields; ++index) {
      const nvinfer1::PluginField& field = all.fields[index];
      if (field.type != nvinfer1::PluginFieldType::kINT32 || field.length != 1) return false;
      values[field.name[0] == 'b'] = *static_cast<const int32_t*>(field.data);
    }
    return values[0] >= 1 && values[0] <= 9 && values[1] >= 0 && values[1] <= 9;
  }

  void after_restoring() {
    if (has("argument lost")) values[0] = 1;
    if (has("weights lost")) values[1] = 0;
  }

  void after_cloning() {
    if (has("lost in a clone")) values[0] = 1;
  }

  static bool accepts(int64_t rows, int64_t columns) {
    return rows <= 100000 && columns >= 1 && columns <= 64;
  }

  int upload() {
    const float bias = values[1];
    void* memory = nullptr;
    if (cudaMalloc(&memory, sizeof bias) != cudaSuccess) return 1;
    bias_.reset(memory, [](void* held) { has("leak") || cudaFree(held); });
    if (has("cublas") || has("cublas without a stream")) cublasCreate_v2(&handle_);
    if (has("joined stream") || has("unjoined stream")) {
      cudaStreamCreate(&side_);
      cudaEventCreate(&event_);
    }
    return cudaMemcpy(memory, &bias, sizeof bias, cudaMemcpyHostToDevice);
  }

  int enqueue(int64_t rows, int64_t columns, const void* x, void* y, void* workspace,
              cudaStream_t stream) {
    if (!accepts(rows, columns)) return 1;
    if (rows == 0 && !has("empty launch") && !has("aborts on an error")) return 0;
    if (rows > 2 && misbehave(y, rows * columns, workspace, stream) != 0) return 1;
    if (first_count_ == 0 || !has("stale shape")) first_count_ = rows * columns;
    void* bias = bias_.get();
    if (launch != nullptr) return launch(std::getenv("KERNEL"), y, bias, values[0], stream), 0;
    if (has("counted launches")) first_count_ = ++launches_;
    void* arguments[] = {&x, &y, &bias, &values[0], &first_count_};
    const dim3 grid = has("tall grid") ? dim3(1, rows) : dim3(rows);
    const bool is_elsewhere = rows > 2 && has("default stream");
    const cudaLaunchConfig_t with{grid, dim3(columns), 0, is_elsewhere ? nullptr : stream};
    const void* const handle = reinterpret_cast<void*>(kernel);
    const int error = rows % 2 ? cudaLaunchKernelExC(&with, handle, arguments)
                               : cudaLaunchKernel(handle, grid, columns, arguments, 0, with.stream);
    if (error != 0 && has("aborts on an error")) std::abort();
    return error;
  }

 private:
  int misbehave(void* y, size_t count, void* workspace, cudaStream_t stream) {
    static void* kept = nullptr;
    void* memory = nullptr;
    float value = 0;
    if (has("new")) delete[] new volatile char[count];
    if (has("cudaMalloc") && cudaMalloc(&memory, 4) == cudaSuccess) cudaFree(memory);
    if (has("lazy cudaMalloc") && kept == nullptr) cudaMalloc(&kept, 4);
    if (has("wait")) cudaStreamSynchronize(stream);
    if (has("driver wait")) {
      static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
      reinterpret_cast<int (*)()>(dlsym(driver, "cuCtxSynchronize"))();
    }
    if (const char* const helper = std::getenv("HELPER")) {
      reinterpret_cast<int (*)()>(dlsym(dlopen(helper, RTLD_NOW), "wait_for_device"))();
    }
    if (has("copy")) cudaMemcpy(&value, workspace, 4, cudaMemcpyDeviceToHost);
    if (has("pageable copy")) cudaMemcpyAsync(workspace, &value, 4, cudaMemcpyDefault, stream);
    if (has("per-thread stream")) cudaMemsetAsync_ptsz(workspace, 0, 4, nullptr);
    if (has("aligned by address")) {
      cudaMemsetAsync(workspace, reinterpret_cast<uintptr_t>(workspace) % (1 << 20) / 4096, 4,
                      stream);
    }
    if (has("long fill")) cudaMemsetAsync(y, 0, count * 4 + 1, stream);
    if (has("long copy")) cudaMemcpyAsync(workspace, y, count * 4, cudaMemcpyDefault, stream);
    if (has("unknown call")) return cudaGraphUpload(nullptr, stream);
    if (has("cublas")) cublasSetStream_v2(handle_, stream);
    if (handle_ != nullptr) cublasSscal_v2(handle_);
    if (side_ != nullptr) fork_and_join(workspace, stream);
    if (has("crash")) *static_cast<volatile char*>(memory) = 0;
    if (has("exit")) std::exit(std::puts("giving up") < 0);
    while (has("hang")) pause();
    cudaStreamCaptureStatus status;
    cudaStreamIsCapturing(stream, &status);
    return has("no capture") && status != cudaStreamCaptureStatusNone;
  }

  void fork_and_join(void* workspace, cudaStream_t stream) {
    cudaEventRecord(event_, stream);
    cudaStreamWaitEvent(side_, event_);
    cudaMemsetAsync(workspace, 0, kWorkspace, side_);
    cudaEventRecord(event_, side_);
    if (has("joined stream")) cudaStreamWaitEvent(stream, event_);
  }

  static inline long launches_ = 0;
  std::shared_ptr<void> bias_;
  long first_count_ = 0;
  void* handle_ = nullptr;
  cudaStream_t side_ = nullptr;
  cudaEvent_t event_ = nullptr;
};
