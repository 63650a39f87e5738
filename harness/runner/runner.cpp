// Names its back ends, then takes each call on standard input through the C interface's life cycle.
#include <cstdio>
#include <deque>
#include <string>
#include <thread>
#include <vector>

#include "buffer.hpp"
#include "device.hpp"
#include "exchange.hpp"
#include "safe_plugins.h"

// They are null without TSan, which would spend most of its time on the runner's own copying.
extern "C" [[gnu::weak]] void __tsan_ignore_thread_begin();
extern "C" [[gnu::weak]] void __tsan_ignore_thread_end();

namespace runner {
namespace {

void watch_for_races(bool is_on) {
  if (const auto set = is_on ? __tsan_ignore_thread_end : __tsan_ignore_thread_begin) set();
}

void report(void*, sp_status, const char* message) { std::fprintf(stderr, "%s\n", message); }
constexpr sp_recorder kRecorder{nullptr, report};

void require_ok(sp_status status) { require(status == SP_OK, "the call was refused"); }

sp_plugin* plugin_in(const Buffer& memory) { return reinterpret_cast<sp_plugin*>(memory.data()); }

void send_backends() {
  std::string names;
  for (int32_t index = 0; backend(index) != nullptr; ++index) {
    const char* name;
    require_ok(sp_describe_backend(backend(index), &name, nullptr));
    names.append(name).append(" ");
  }
  send_bytes(names);
}

// Returns the serialised state of the plugin that the request describes.
std::string create() {
  const std::string name = receive_bytes();
  const std::string version = receive_bytes();
  std::deque<Buffer> values;
  std::deque<std::string> names;
  std::vector<sp_field> fields(receive_number());
  for (sp_field& field : fields) {
    field = {names.emplace_back(receive_bytes()).c_str(),
             values.emplace_back(receive_bytes(), kAgainstPage).data(), receive_code(),
             receive_code()};
  }
  const Buffer memory(SP_PLUGIN_BYTES, kAgainstPage);
  require_ok(sp_create(plugin_in(memory), memory.size(), name.c_str(), version.c_str(),
                       fields.data(), fields.size(), &kRecorder));
  size_t bytes;
  require_ok(sp_serialize(plugin_in(memory), nullptr, 0, &bytes));
  const Buffer state(bytes, kAgainstPage);
  require_ok(sp_serialize(plugin_in(memory), state.data(), bytes, &bytes));
  return std::string(state.contents());
}

// Returns a launch with all that the configuration decides.
sp_launch configure(sp_plugin* plugin, int32_t& tactic_count) {
  std::vector<sp_tensor> inputs(receive_number());
  for (sp_tensor& input : inputs) {
    input = {{receive_code(), {}}, receive_code(), receive_code()};
    receive(input.shape.extents, input.shape.rank * sizeof(int64_t));
  }
  const sp_backend* const chosen = backend(receive_code());
  const int32_t threads = receive_code();
  require_ok(sp_configure(plugin, inputs.data(), inputs.size(), chosen, threads));
  require_ok(sp_tactic_count(plugin, chosen, &tactic_count));

  sp_launch launch{};
  launch.stream = plugin;  // not the default one, which the executor refuses
  launch.input_count = inputs.size();
  require_ok(sp_output_count(plugin, &launch.output_count));
  launch.parallel_for = thread_pool(threads);
  require_ok(sp_workspace_size(plugin, &launch.workspace_bytes));
  return launch;
}

struct Image {
  std::string contents = receive_bytes();
  int64_t offset = receive_number();
};

// What one of the threads that enqueue a plugin has to itself.
struct Caller {
  Caller(const std::vector<Image>& blanks, size_t workspace_bytes)
      : workspace(workspace_bytes,
                  workspace_bytes % SP_WORKSPACE_ALIGNMENT == 0 ? kAgainstPage : 0) {
    for (const auto& [contents, offset] : blanks) {
      pointers.push_back(outputs.emplace_back(contents, offset).data());
    }
  }

  void enqueue(const sp_plugin* plugin, sp_launch launch) {
    launch.outputs = pointers.data();
    launch.workspace = workspace.data();
    launch.fault_word = &fault_word;
    status = sp_enqueue(plugin, &launch);
  }

  bool agrees_with(const Caller& other) const {
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (outputs[index].contents() != other.outputs[index].contents()) return false;
    }
    return status == other.status && fault_word == other.fault_word;
  }

  std::deque<Buffer> outputs;
  std::vector<void*> pointers;
  const Buffer workspace;
  uint32_t fault_word = 0;
  sp_status status = SP_OK;
};

constexpr int64_t kEveryTactic = -1;

// All callers run at once, and share the plugin, its inputs, its weights and the pool.
void enqueue(sp_plugin* plugin, sp_launch launch, int32_t tactic_count) {
  const std::vector<Image> sources(receive_number());  // the inputs, then the weights
  std::deque<Buffer> buffers;
  std::vector<const void*> pointers;
  for (const auto& [contents, offset] : sources) {
    pointers.push_back(buffers.emplace_back(contents, offset).data());
  }
  launch.inputs = pointers.data();
  launch.weights = pointers.data() + launch.input_count;
  launch.weight_count = pointers.size() - launch.input_count;

  const std::vector<Image> blanks(launch.output_count);
  std::deque<Caller> callers;
  for (int64_t left = receive_number(); left > 0; --left) {
    callers.emplace_back(blanks, launch.workspace_bytes);
  }
  refuse_launch(receive_number());
  const int64_t tactic = receive_number();
  if (tactic > 0 && tactic_count > 0)
    require_ok(sp_set_tactic(plugin, (tactic - 1) % tactic_count + 1));

  watch_for_races(true);
  std::vector<std::thread> others;
  for (size_t index = 1; index < callers.size(); ++index) {
    others.emplace_back(&Caller::enqueue, &callers[index], plugin, launch);
  }
  Caller& first = callers.front();
  first.enqueue(plugin, launch);
  for (std::thread& other : others) other.join();
  for (const Caller& caller : callers) require(caller.agrees_with(first), "the callers disagree");
  watch_for_races(false);

  for (int32_t other = 1; tactic == kEveryTactic && other <= tactic_count; ++other) {
    Caller caller(blanks, launch.workspace_bytes);
    require_ok(sp_set_tactic(plugin, other));
    watch_for_races(true);
    caller.enqueue(plugin, launch);
    watch_for_races(false);
    require(caller.agrees_with(first), ("tactic " + std::to_string(other) + " differs").c_str());
  }

  for (size_t index = 0; index < sources.size(); ++index) {
    require(buffers[index].contents() == sources[index].contents, "an input was written");
  }
  send_number(first.status);
  send_number(first.fault_word);
  for (const Buffer& output : first.outputs) send_bytes(output.contents());
}

void serve_call() {
  const Buffer state(create(), kAgainstPage);
  const Buffer memory(SP_PLUGIN_BYTES, kAgainstPage);
  sp_plugin* const plugin = plugin_in(memory);
  require_ok(sp_restore(plugin, memory.size(), state.data(), state.size(), &kRecorder));
  int32_t tactic_count;
  const sp_launch launch = configure(plugin, tactic_count);
  enqueue(plugin, launch, tactic_count);
  send_bytes(state.contents());  // last, so that the reply is whole only if every margin was
}

}  // namespace
}  // namespace runner

int main() {
  runner::send_backends();
  runner::watch_for_races(false);
  while (std::fflush(stdout) == 0 && runner::has_request()) runner::serve_call();
  runner::watch_for_races(true);
}
