// One enqueue between guard regions: directly or through a captured graph, and timed on request.
#pragma once

#include <cstring>
#include <deque>

#include "plugin.hpp"

namespace host {

class Enqueue {
 public:
  Enqueue(Plugin& plugin, Reader& request, void* stream) : plugin_(plugin), tensors_(request) {
    const size_t workspace_bytes = request.integer();
    is_captured_ = request.integer() != 0;
    repeats_ = request.integer();
    has_data_ = request.integer() != 0;
    const auto fill = static_cast<unsigned char>(request.integer());
    for (int32_t index = 0; index < tensors_.inputs + tensors_.outputs; ++index) {
      pointers_.tensors.push_back(
          buffers_.emplace_back(label(index), tensors_.bytes[index]).data());
    }
    pointers_.workspace = buffers_.emplace_back(label(buffers_.size()), workspace_bytes).data();
    pointers_.stream = static_cast<cudaStream_t>(stream);
    // Without data, the stand-in's buffers stay untouched, so they cost nothing at any size.
    for (int32_t index = 0; has_data_ && index < static_cast<int32_t>(buffers_.size()); ++index) {
      if (index < tensors_.inputs) {
        buffers_[index].write(inputs_.emplace_back(request.bytes()));
      } else {
        buffers_[index].fill(fill);
      }
    }
    the<ErrorMask>().fill(0);
    finish();
    take_log();
  }

  // `log` gets the plugin's CUDA calls and allocations, even if this throws.
  void run(Writer& reply, std::string& log) {
    const int32_t status = is_captured_ ? capture() : watch();
    log = take_log();
    finish();
    require_success(status, "enqueue");
    reply.integer(reinterpret_cast<intptr_t>(pointers_.stream));
    reply.bytes(the<ErrorMask>().read());
    write_damage(reply);
    reply.integer(has_data_ ? tensors_.outputs : 0);
    for (int32_t index = 0; has_data_ && index < tensors_.outputs; ++index) {
      reply.bytes(buffers_[tensors_.inputs + index].read());
    }
    reply.integer(repeats_ > 0 ? nanoseconds() : 0);
  }

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  std::string label(int32_t index) const {
    if (index < tensors_.inputs) return "input " + std::to_string(index);
    index -= tensors_.inputs;
    return index < tensors_.outputs ? "output " + std::to_string(index) : "the workspace";
  }

  // So that the padding of a struct that enqueue makes is the same in every copy of a plugin.
  [[gnu::noinline]] static void clear_stack() {
    char frames[1 << 16];
    explicit_bzero(frames, sizeof frames);
  }

  int32_t watch() {
    const auto watch_heap = stand_in().watch_heap;
    if (watch_heap) watch_heap(true);
    clear_stack();
    const int32_t status = plugin_.enqueue(tensors_, pointers_);
    if (watch_heap) watch_heap(false);
    return status;
  }

  int32_t capture() {
    constexpr int kGlobalMode = 0;  // the strictest
    void *graph = nullptr, *executable = nullptr;
    driver("cuStreamBeginCapture_v2", pointers_.stream, kGlobalMode);
    const int32_t status = plugin_.enqueue(tensors_, pointers_);
    if (const int error = try_driver("cuStreamEndCapture", pointers_.stream, &graph)) {
      throw Refused("the capture ends with " + error_name(error));
    }
    const Handle held(graph, [](void* one) { try_driver("cuGraphDestroy", one); });
    if (status != 0) return status;
    driver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
    executable_.reset(executable);
    driver("cuGraphLaunch", executable, pointers_.stream);
    return 0;
  }

  // A kernel's fault leaves the context unusable, so it ends the process as a crash would.
  static void finish() {
    if (stand_in().take_log) return;  // nothing runs, and the wait would be logged as the plugin's
    if (const int error = try_driver("cuCtxSynchronize")) {
      print("error: a kernel failed with ", error_name(error).c_str());
      _exit(EXIT_FAILURE);
    }
  }

  void write_damage(Writer& reply) const {
    std::string lines;
    for (size_t index = 0; index < buffers_.size(); ++index) {
      const Buffer& buffer = buffers_[index];
      buffer.take_back();
      if (buffer.is_underrun()) lines += "before the start of " + label(index) + "\n";
      if (buffer.is_overrun()) lines += "past the end of " + label(index) + "\n";
      if (index < inputs_.size() && buffer.read() != inputs_[index]) {
        lines += "to " + label(index) + "\n";
      }
    }
    reply.bytes(lines);
  }

  // The mean of `repeats_` more runs, back to back.
  int64_t nanoseconds() {
    const auto event = [] {
      void* made = nullptr;
      driver("cuEventCreate", &made, 0U);
      return Handle(made, [](void* one) { try_driver("cuEventDestroy_v2", one); });
    };
    const Handle start = event(), end = event();
    const auto launch =
        reinterpret_cast<int (*)(void*, void*)>(driver_function("cuGraphLaunch"));  // not timed
    driver("cuEventRecord", start.get(), pointers_.stream);
    for (int64_t run = 0; run < repeats_; ++run) {
      require_success(is_captured_ ? launch(executable_.get(), pointers_.stream)
                                   : plugin_.enqueue(tensors_, pointers_),
                      "enqueue");
    }
    driver("cuEventRecord", end.get(), pointers_.stream);
    finish();
    float milliseconds = 0;
    driver("cuEventElapsedTime", &milliseconds, start.get(), end.get());
    return static_cast<int64_t>(milliseconds * 1e6 / repeats_);
  }

  Plugin& plugin_;
  Tensors tensors_;
  bool is_captured_, has_data_;
  int64_t repeats_;
  std::deque<Buffer> buffers_;  // the tensors, then the workspace
  std::vector<std::string_view> inputs_;
  Pointers pointers_;
  Handle executable_{nullptr, [](void* one) { try_driver("cuGraphExecDestroy", one); }};
};

}  // namespace host
