// Takes every plugin through its whole life cycle, and has a meter measure each call of the
// library.
//
// A Meter has `int64_t measure(call)`, which runs the call, and `parallel_for()`. The output is a
// line for each configuration that ran, then a line for each entry point, with tabs between fields.
#pragma once

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "cases.hpp"
#include "safe_plugins.h"

#define PROBE_CALL(function, ...) \
  record(#function, [&]() __attribute__((always_inline)) { return function(__VA_ARGS__); })
#define PROBE_EXPECT(status, function, ...) \
  require(PROBE_CALL(function, __VA_ARGS__) == (status), #function)

namespace probe {

constexpr int32_t kThreads = 3;

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "the probe failed at %s\n", what);
  std::exit(EXIT_FAILURE);
}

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
    for (const sp_type type : {SP_FLOAT32, SP_FLOAT16, SP_INT8}) {
      for (const Case& one : cases_of(type)) {
        create(one);
        for (const sp_format format :
             {SP_LINEAR, SP_HWC8, SP_CHW4, SP_CHW32, SP_HWC, SP_HWC16, SP_NC1HWC0}) {
          use(one, {one.first, type, format});
        }
      }
    }
  }

 private:
  struct alignas(SP_WORKSPACE_ALIGNMENT) Block {
    char bytes[SP_WORKSPACE_ALIGNMENT];
  };
  using Memory = std::vector<Block>;

  // The byte makes a modest number in every type.
  static Memory memory(size_t bytes) {
    Block block;
    std::memset(block.bytes, 0x3c, sizeof block);
    return Memory(bytes / sizeof block + 1, block);
  }

  static Memory memory_for(const sp_shape& shape) {
    size_t bytes = 2 * sizeof(float);  // no format doubles the cases' channels
    for (int32_t axis = 0; axis < shape.rank; ++axis) bytes *= shape.extents[axis];
    return memory(bytes);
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
  void create(const Case& one) {
    std::vector<sp_field> fields;
    for (const Field& field : one.fields) fields.push_back(field.described());
    const auto count = static_cast<int32_t>(fields.size());
    fields.push_back(fields.front());
    PROBE_EXPECT(SP_BAD_FIELD, sp_create, plugin(), SP_PLUGIN_BYTES, one.plugin, one.version,
                 fields.data(), count + 1, &recorder_);
    PROBE_EXPECT(SP_OK, sp_create, plugin(), SP_PLUGIN_BYTES, one.plugin, one.version,
                 fields.data(), count, &recorder_);
    size_t bytes = 0;
    PROBE_EXPECT(SP_OK, sp_serialize, plugin(), nullptr, 0, &bytes);
    Memory state = memory(bytes);
    PROBE_EXPECT(SP_OK, sp_serialize, plugin(), state.data(), bytes, &bytes);
    PROBE_EXPECT(SP_CORRUPT_STATE, sp_restore, plugin(), SP_PLUGIN_BYTES, state.data(), bytes - 1,
                 &recorder_);
    PROBE_EXPECT(SP_OK, sp_restore, plugin(), SP_PLUGIN_BYTES, state.data(), bytes, &recorder_);
  }

  void use(const Case& one, const sp_tensor& first) {
    const sp_tensor boxes = {{2, {kBoxes, 5}}, SP_FLOAT32, SP_LINEAR};
    const sp_tensor inputs[] = {first, one.second == Case::kBoxList ? boxes : first};
    const int32_t count = one.second == Case::kNothing ? 1 : 2;
    int32_t is_supported = 0;
    PROBE_EXPECT(SP_OK, sp_supports_format, plugin(), 0, inputs, count, &is_supported);
    if (is_supported) query(inputs, count);
    for (const auto& entry : backends_) {
      const sp_backend* const backend = entry.second;
      for (const int32_t threads : {1, kThreads}) {
        PROBE_EXPECT(is_supported ? SP_OK : SP_BAD_TENSOR, sp_configure, plugin(), inputs, count,
                     backend, threads);
        if (!is_supported) continue;
        enqueue(one, inputs, count, threads > 1 ? meter_.parallel_for() : nullptr);
        std::printf("ran\t%s %s\t%d\t%d\t%s\t%d\n", one.plugin, one.version, first.type,
                    first.format, entry.first.c_str(), threads);
      }
    }
  }

  void query(const sp_tensor (&inputs)[2], int32_t count) {
    const sp_shape_builder builder = {
        nullptr, [](void*, int64_t value) { return value; },
        [](void*, const char*, int32_t, int64_t value) { return value; },
        [](void*, sp_operation, int64_t left, int64_t) { return left; }};
    const sp_type types[] = {inputs[0].type, inputs[1].type};
    const sp_shape shapes[] = {inputs[0].shape, inputs[1].shape};
    int32_t outputs = 0;
    sp_tensor output;
    PROBE_EXPECT(SP_OK, sp_output_count, plugin(), &outputs);
    PROBE_EXPECT(SP_OK, sp_output_types, plugin(), types, count, &output.type, 1);
    PROBE_EXPECT(SP_OK, sp_output_shapes, plugin(), &builder, shapes, count, &output.shape, 1);
  }

  void enqueue(const Case& one, const sp_tensor (&inputs)[2], int32_t count,
               const sp_parallel_for* parallel_for) {
    sp_tensor tensor;
    size_t bytes = 0;
    PROBE_EXPECT(SP_OK, sp_output_tensor, plugin(), 0, &tensor);
    PROBE_EXPECT(SP_OK, sp_workspace_size, plugin(), &bytes);
    Memory first = memory_for(inputs[0].shape), second = memory_for(inputs[1].shape);
    Memory output = memory_for(tensor.shape), workspace = memory(bytes);
    if (one.second == Case::kBoxList) write_boxes(second.data());
    const void* const given[] = {first.data(), second.data()};
    void* const written[] = {output.data()};
    std::vector<const void*> weights;
    for (const Field& field : one.fields) {
      if (field.weights > 0) weights.push_back(first.data());
    }
    const auto weight_count = static_cast<int32_t>(weights.size());
    uint32_t faults = 0;
    sp_launch launch = {given,       weights.data(),   written, count,   weight_count,
                        1,           workspace.data(), bytes,   &faults, nullptr,
                        parallel_for};
    PROBE_EXPECT(SP_OK, sp_enqueue, plugin(), &launch);
    require((faults != 0) == (one.second == Case::kBoxList), "the fault word");
    launch.fault_word = nullptr;
    PROBE_EXPECT(SP_BAD_ARGUMENT, sp_enqueue, plugin(), &launch);
  }

  Meter& meter_;
  Readings& readings_;
  const sp_recorder recorder_ = {nullptr, [](void*, sp_status, const char*) {}};
  std::map<std::string, const sp_backend*> backends_;
  Memory plugin_ = memory(SP_PLUGIN_BYTES);
};

}  // namespace probe
