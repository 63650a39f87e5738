// Serves calls from standard input through the C interface, on the CUDA back end. The other end of
// the exchange is in ../host.py.
#include <sanitizer/asan_interface.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "executor.hpp"
#include "safe_plugins.h"

namespace {

void receive(void* data, size_t bytes) {
  if (std::fread(data, 1, bytes, stdin) != bytes) executor::fail("the request is cut short");
}

int64_t receive_number() {
  int64_t number;
  receive(&number, sizeof number);
  return number;
}

int32_t receive_code() { return static_cast<int32_t>(receive_number()); }

std::string receive_bytes() {
  std::string bytes(receive_number(), 0);
  receive(bytes.data(), bytes.size());
  return bytes;
}

void send(const void* data, int64_t bytes) {
  std::fwrite(&bytes, sizeof bytes, 1, stdout);
  if (bytes > 0) std::fwrite(data, 1, bytes, stdout);
}

// Memory that ends with its last element, and starts `offset` bytes past an aligned address.
class Buffer {
 public:
  Buffer(const std::string& contents, size_t offset)
      : offset_(offset), before_(std::string(offset, executor::kPoison) + contents) {
    if (contents.empty()) return;
    if (posix_memalign(&memory_, SP_WORKSPACE_ALIGNMENT, before_.size()) != 0) std::abort();
    std::memcpy(memory_, before_.data(), before_.size());
    ASAN_POISON_MEMORY_REGION(memory_, offset);  // as far as ASan's 8-byte granules allow
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { std::free(memory_); }

  void* data() const { return memory_ ? static_cast<char*>(memory_) + offset_ : nullptr; }
  size_t size() const { return before_.size() - offset_; }

  void require_untouched(bool is_writable) const {
    if (memory_ == nullptr) return;
    ASAN_UNPOISON_MEMORY_REGION(memory_, offset_);
    if (std::memcmp(memory_, before_.data(), is_writable ? offset_ : before_.size()) != 0) {
      executor::fail("a kernel wrote to an input, or ahead of its output");
    }
  }

 private:
  size_t offset_;
  std::string before_;
  void* memory_ = nullptr;
};

void report(void*, sp_status, const char* message) { std::fprintf(stderr, "%s\n", message); }

void require(sp_status status, executor::Site site = {}) {
  if (status != SP_OK) executor::fail("the call was refused", site);
}

void create(sp_plugin* plugin) {
  const std::string name = receive_bytes();
  const std::string version = receive_bytes();
  std::deque<Buffer> values;
  std::deque<std::string> names;
  std::vector<sp_field> fields(receive_number());
  for (sp_field& field : fields) {
    field = {names.emplace_back(receive_bytes()).c_str(),
             values.emplace_back(receive_bytes(), 0).data(), receive_code(), receive_code()};
  }
  const sp_recorder recorder{nullptr, report};
  require(sp_create(plugin, SP_PLUGIN_BYTES, name.c_str(), version.c_str(), fields.data(),
                    fields.size(), &recorder));
}

// Returns the number of inputs.
int32_t configure(sp_plugin* plugin) {
  std::vector<sp_tensor> inputs(receive_number());
  for (sp_tensor& input : inputs) {
    input = {{receive_code(), {}}, receive_code(), receive_code()};
    receive(input.shape.extents, input.shape.rank * sizeof(int64_t));
  }
  require(sp_configure(plugin, inputs.data(), inputs.size(), sp_cuda_backend(), 1));
  return inputs.size();
}

// The buffers are the inputs, the weights and the output.
void enqueue(const sp_plugin* plugin, int32_t input_count) {
  std::deque<Buffer> buffers;
  std::vector<void*> pointers(receive_number());
  for (void*& pointer : pointers) {
    const std::string contents = receive_bytes();
    pointer = buffers.emplace_back(contents, receive_number()).data();
  }
  size_t workspace_bytes;
  require(sp_workspace_size(plugin, &workspace_bytes));
  const Buffer workspace(std::string(workspace_bytes, executor::kPoison), 0);
  uint32_t fault_word = 0;

  sp_launch launch{};
  launch.inputs = pointers.data();
  launch.input_count = input_count;
  launch.weights = pointers.data() + input_count;
  launch.weight_count = pointers.size() - input_count - 1;
  launch.outputs = &pointers.back();
  launch.output_count = 1;
  launch.workspace = workspace.data();
  launch.workspace_bytes = workspace.size();
  launch.fault_word = &fault_word;
  executor::refuse_launch(receive_number());
  const sp_status status = sp_enqueue(plugin, &launch);

  for (const Buffer& buffer : buffers) buffer.require_untouched(&buffer == &buffers.back());
  send(&status, sizeof status);
  send(&fault_word, sizeof fault_word);
  send(buffers.back().data(), buffers.back().size());
  std::fflush(stdout);
}

}  // namespace

int main() {
  while (std::ungetc(std::getchar(), stdin) != EOF) {
    alignas(SP_PLUGIN_ALIGNMENT) char memory[SP_PLUGIN_BYTES];
    auto* plugin = reinterpret_cast<sp_plugin*>(memory);
    create(plugin);
    enqueue(plugin, configure(plugin));
  }
}
