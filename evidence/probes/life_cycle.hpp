// Takes every plugin through its whole life cycle, and has a meter measure each call of the
// library.
//
// A Meter has `int64_t measure(call)`, which runs the call, and `parallel_for()`. The output is a
// line for each configuration that ran, then a line for each entry point, with tabs between fields.
#pragma once

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "calls.hpp"
#include "safe_plugins.h"

#define PROBE_CALL(function, ...) \
  record(#function, [&]() __attribute__((always_inline)) { return function(__VA_ARGS__); })
#define PROBE_EXPECT(status, function, ...) \
  require(PROBE_CALL(function, __VA_ARGS__) == (status), #function)

namespace probe {

constexpr int32_t kThreads = 3;

class Readings {
 public:
  void add(const char* name, int64_t reading) {
    Tally& tally = tallies_[name];
    tally = {tally.calls + 1, tally.total + reading, std::max(tally.most, reading)};
  }

  void print() const {
    for (const auto& [name, tally] : tallies_) {
      std::printf("reading\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n", name.c_str(), tally.calls,
                  tally.total, tally.most);
    }
  }

 private:
  struct Tally {
    int64_t calls, total, most;
  };
  std::map<std::string, Tally> tallies_;
};

template <class Meter>
class LifeCycles {
 public:
  LifeCycles(Meter& meter, Readings& readings) : meter_(meter), readings_(readings) {}

  void run() {
    describe();
    for (CallReader reader; reader.has_next();) {
      const PluginCall call = reader.next();
      create(call);
      query(call);
      use(call);
    }
  }

 private:
  struct alignas(SP_WORKSPACE_ALIGNMENT) Block {
    char bytes[SP_WORKSPACE_ALIGNMENT];
  };
  using Memory = std::vector<Block>;

  static Memory memory(size_t bytes, const std::string& pattern = "") {
    Memory blocks(bytes / sizeof(Block) + 1);
    auto* const first = reinterpret_cast<char*>(blocks.data());
    for (size_t at = 0; at < bytes && !pattern.empty(); at += pattern.size()) {
      pattern.copy(first + at, bytes - at);
    }
    return blocks;
  }

  template <class Call>
  auto record(const char* name, Call call) {
    decltype(call()) result{};
    readings_.add(name, meter_.measure([&]() __attribute__((always_inline)) { result = call(); }));
    return result;
  }

  sp_plugin* plugin() { return reinterpret_cast<sp_plugin*>(plugin_.data()); }

  void describe() {
    for (int32_t index = 0; const sp_backend* backend = PROBE_CALL(sp_cpu_backend, index);
         ++index) {
      const char* name = nullptr;
      PROBE_EXPECT(SP_OK, sp_describe_backend, backend, &name, nullptr);
      backends_[name] = backend;
    }
    const char *name = nullptr, *version = nullptr;
    for (int32_t index = 0; PROBE_CALL(sp_describe_plugin, index, &name, &version) == SP_OK;
         ++index) {
      std::printf("plugin\t%s %s\n", name, version);
      sp_field_info info;
      int32_t field = 0;
      while (PROBE_CALL(sp_describe_field, name, version, field, &info) == SP_OK) ++field;
    }
  }

  // Leaves a restored plugin, after a refusal of each step that has one.
  void create(const PluginCall& call) {
    std::vector<sp_field> fields;
    for (const Field& field : call.fields) {
      fields.push_back({field.name.c_str(), field.values.data(), field.type, field.length});
    }
    const auto count = static_cast<int32_t>(fields.size());
    const char *const name = call.plugin.c_str(), *const version = call.version.c_str();
    fields.push_back({"unknown", nullptr, SP_INT32, 1});
    PROBE_EXPECT(SP_BAD_FIELD, sp_create, plugin(), SP_PLUGIN_BYTES, name, version, fields.data(),
                 count + 1, &recorder_);
    PROBE_EXPECT(SP_OK, sp_create, plugin(), SP_PLUGIN_BYTES, name, version, fields.data(), count,
                 &recorder_);
    size_t bytes = 0;
    PROBE_EXPECT(SP_OK, sp_serialize, plugin(), nullptr, 0, &bytes);
    Memory state = memory(bytes);
    PROBE_EXPECT(SP_OK, sp_serialize, plugin(), state.data(), bytes, &bytes);
    PROBE_EXPECT(SP_CORRUPT_STATE, sp_restore, plugin(), SP_PLUGIN_BYTES, state.data(), bytes - 1,
                 &recorder_);
    PROBE_EXPECT(SP_OK, sp_restore, plugin(), SP_PLUGIN_BYTES, state.data(), bytes, &recorder_);
  }

  void query(const PluginCall& call) {
    const sp_shape_builder builder = {
        nullptr, [](void*, int64_t value) { return value; },
        [](void*, const char*, int32_t, int64_t value) { return value; },
        [](void*, sp_operation, int64_t left, int64_t) { return left; }};
    const auto count = static_cast<int32_t>(call.inputs.size());
    int32_t outputs = 0, is_supported = 0;
    PROBE_EXPECT(SP_OK, sp_output_count, plugin(), &outputs);
    std::vector<sp_type> types(count + outputs);
    std::vector<sp_shape> shapes(count + outputs);
    for (int32_t index = 0; index < count; ++index) {
      types[index] = call.inputs[index].type;
      shapes[index] = call.inputs[index].shape;
      PROBE_EXPECT(SP_OK, sp_supports_format, plugin(), index, call.inputs.data(), count,
                   &is_supported);
      require(is_supported != 0, "an input's format");
    }
    PROBE_EXPECT(SP_OK, sp_output_types, plugin(), types.data(), count, types.data() + count,
                 outputs);
    PROBE_EXPECT(SP_OK, sp_output_shapes, plugin(), &builder, shapes.data(), count,
                 shapes.data() + count, outputs);
  }

  void use(const PluginCall& call) {
    const auto count = static_cast<int32_t>(call.inputs.size());
    std::vector<sp_tensor> refused = call.inputs;
    refused[0].format = -1;
    for (const auto& entry : backends_) {
      const sp_backend* const backend = entry.second;
      for (const int32_t threads : {1, kThreads}) {
        PROBE_EXPECT(SP_BAD_TENSOR, sp_configure, plugin(), refused.data(), count, backend,
                     threads);
        PROBE_EXPECT(SP_OK, sp_configure, plugin(), call.inputs.data(), count, backend, threads);
        int32_t tactics = 0;
        PROBE_EXPECT(SP_OK, sp_tactic_count, plugin(), backend, &tactics);
        PROBE_EXPECT(SP_BAD_ARGUMENT, sp_set_tactic, plugin(), tactics + 1);
        PROBE_EXPECT(SP_OK, sp_set_tactic, plugin(), tactics);
        const uint32_t faults = enqueue(call, threads > 1 ? meter_.parallel_for() : nullptr);
        std::printf("ran\t%s %s\t%d\t%d\t%s\t%d\t%u\n", call.plugin.c_str(), call.version.c_str(),
                    call.inputs[0].type, call.inputs[0].format, entry.first.c_str(), threads,
                    faults);
      }
    }
  }

  // Returns the fault word.
  uint32_t enqueue(const PluginCall& call, const sp_parallel_for* parallel_for) {
    std::deque<Memory> buffers;
    const auto buffer = [&](size_t bytes, const std::string& pattern) {
      return buffers.emplace_back(memory(bytes, pattern)).data();
    };
    std::vector<void*> inputs, weights, outputs;
    for (const Data& data : call.data) inputs.push_back(buffer(data.bytes, data.pattern));
    for (const Field& field : call.fields) {
      if (field.is_weight) weights.push_back(buffer(field.values.size(), field.values));
    }
    const auto count = [](const auto& list) { return static_cast<int32_t>(list.size()); };
    for (const int64_t bytes : call.output_bytes) {
      sp_tensor tensor;
      const int32_t index = count(outputs);
      PROBE_EXPECT(SP_OK, sp_output_tensor, plugin(), index, &tensor);
      outputs.push_back(buffer(bytes, ""));
    }
    size_t bytes = 0;
    PROBE_EXPECT(SP_OK, sp_workspace_size, plugin(), &bytes);
    uint32_t faults = 0;
    sp_launch launch = {inputs.data(),  weights.data(), outputs.data(),    count(inputs),
                        count(weights), count(outputs), buffer(bytes, ""), bytes,
                        &faults,        nullptr,        parallel_for};
    PROBE_EXPECT(SP_OK, sp_enqueue, plugin(), &launch);
    uint32_t errors = 0;
    launch.fault_word = &errors;
    PROBE_EXPECT(SP_OK, sp_enqueue_with_runtime_errors, plugin(), &launch);
    launch.fault_word = nullptr;
    PROBE_EXPECT(SP_BAD_ARGUMENT, sp_enqueue, plugin(), &launch);
    return faults;
  }

  Meter& meter_;
  Readings& readings_;
  const sp_recorder recorder_ = {nullptr, [](void*, sp_status, const char*) {}};
  std::map<std::string, const sp_backend*> backends_;
  Memory plugin_ = memory(SP_PLUGIN_BYTES);
};

}  // namespace probe
