// An operator at each of the core's limits, or past one by the EXCESS_ macro of that name.
#include <cassert>
#include <cstring>

#include "core/backend.hpp"
#include "core/rules.hpp"

namespace sp::largest {

constexpr const char* kNames[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m"};
constexpr int32_t kInputCount = kMaxInputs + EXCESS_INPUTS;
constexpr int32_t kOutputCount = kMaxOutputs + EXCESS_OUTPUTS;
constexpr int32_t kFieldCount = kMaxFields + EXCESS_FIELDS;
constexpr int32_t kWeightCount = kMaxWeights + EXCESS_WEIGHTS;
constexpr int32_t kLength = kMaxFieldLength + EXCESS_LENGTH;
constexpr int32_t kRank = SP_MAX_RANK + EXCESS_RANK;

struct Problem {
  char bytes[sizeof(ProblemStorage) + EXCESS_PROBLEM];
};

struct Tables {
  InputRule inputs[kInputCount];
  OutputRule outputs[kOutputCount];
  FieldRule fields[kFieldCount];
};

constexpr Tables make_tables() {
  Tables tables{};
  for (int32_t at = 0; at < kInputCount; ++at) {
    tables.inputs[at] = {kNames[at], 0, kRank, EXCESS_ORDER && at == 1};
  }
  for (int32_t at = 0; at < kOutputCount; ++at) {
    const auto shape = [](const ShapeScope& scope) { return scope.inputs[kMaxInputs - 1]; };
    tables.outputs[at] = {kNames[at], shape, linear<SP_INT64>};
  }
  for (int32_t at = 0; at < kFieldCount; ++at) {
    const char* const name = kNames[at];
    tables.fields[at] =
        at < kWeightCount ? weights(name).optional() : integers(name, kLength, 0, 9);
  }
  return tables;
}

bool accepts(const Fields&, int32_t, const sp_tensor*) { return true; }

sp_status plan(const Call&, ProblemStorage& storage) {
  storage.store(Problem{});
  return SP_OK;
}

constexpr Tables kTables = make_tables();
constexpr Rules kRules[] = {
    {"Largest", "1", kTables.fields, kTables.inputs, kTables.outputs, accepts, plan}};

Launch received;

DeviceError run(const void*, const Launch& launch) {
  received = launch;
  return nullptr;
}

constexpr sp_backend kBackend = {kBackendSignature,
                                 "test",
                                 SP_DEVICE_CPU,
                                 {{[](const void*, int32_t) { return int64_t{0}; }, run}}};

// Leaves out the first `absent` weights.
void take_through_life_cycle(int32_t absent) {
  const int32_t values[kLength] = {};
  sp_field fields[kFieldCount];
  for (int32_t at = 0; at < kFieldCount; ++at) {
    fields[at] = at < kWeightCount ? sp_field{kNames[at], nullptr, SP_FLOAT32, 1}
                                   : sp_field{kNames[at], values, SP_INT32, kLength};
  }
  alignas(SP_PLUGIN_ALIGNMENT) char memory[SP_PLUGIN_BYTES];
  auto* const plugin = reinterpret_cast<sp_plugin*>(memory);
  char state[1024];
  size_t bytes = 0;
  assert(!sp_create(plugin, sizeof memory, "Largest", "1", fields + absent, kFieldCount - absent,
                    nullptr));
  assert(!sp_serialize(plugin, state, sizeof state, &bytes));
  assert(!sp_restore(plugin, sizeof memory, state, bytes, nullptr));

  sp_tensor inputs[kInputCount];
  for (sp_tensor& input : inputs) input = {{kRank, {1, 1, 1, 1, 1, 1, 1, 2}}, SP_INT8, SP_LINEAR};
  assert(!sp_configure(plugin, inputs, kInputCount, &kBackend, 1));
  sp_tensor last;
  assert(!sp_output_tensor(plugin, kOutputCount - 1, &last));
  assert(last.type == SP_INT64 && last.shape.rank == kRank && last.shape.extents[kRank - 1] == 2);

  constexpr int32_t kCount = kInputCount + kWeightCount + kOutputCount;
  int64_t buffers[kCount][2];
  void* pointers[kCount];
  for (int32_t at = 0; at < kCount; ++at) pointers[at] = buffers[at];
  void** const given_weights = pointers + kInputCount;
  void** const outputs = given_weights + kWeightCount;
  uint32_t faults = 0;
  const sp_launch launch = {pointers,
                            given_weights + absent,
                            outputs,
                            kInputCount,
                            kWeightCount - absent,
                            kOutputCount,
                            nullptr,
                            0,
                            &faults,
                            nullptr,
                            nullptr};
  assert(!sp_enqueue(plugin, &launch));

  for (int32_t at = 0; at < absent; ++at) given_weights[at] = nullptr;
  assert(!std::memcmp(received.inputs, pointers, sizeof received.inputs));
  assert(!std::memcmp(received.weights, given_weights, sizeof received.weights));
  assert(!std::memcmp(received.outputs, outputs, sizeof received.outputs));
}

}  // namespace sp::largest

namespace sp {
const Versions kLargestVersions = Versions::checked<largest::kRules>();
}

int main() {
  sp::largest::take_through_life_cycle(0);
  sp::largest::take_through_life_cycle(2);
}
