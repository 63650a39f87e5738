// Feeds one input to sp_restore as state, and to sp_create as fields. Every buffer has its exact
// size, so that ASan sees a read past it. What is accepted must survive serialisation unchanged.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "safe_plugins.h"

namespace {

using Bytes = std::vector<char>;

void require(bool holds) {
  if (!holds) std::abort();
}

struct Plugin {
  alignas(SP_PLUGIN_ALIGNMENT) char memory[SP_PLUGIN_BYTES];
  size_t reported = 0;
  sp_recorder recorder{this, [](void* self, sp_status, const char* message) {
                         static_cast<Plugin*>(self)->reported = std::strlen(message);
                       }};

  sp_plugin* handle() { return reinterpret_cast<sp_plugin*>(memory); }
  sp_status restore(const Bytes& state) {
    return sp_restore(handle(), sizeof memory, state.data(), state.size(), &recorder);
  }
  Bytes serialize() {
    size_t size = 0;
    require(sp_serialize(handle(), nullptr, 0, &size) == SP_OK);
    Bytes state(size);
    require(sp_serialize(handle(), state.data(), size, &size) == SP_OK);
    return state;
  }
};

void check_outcome(Plugin& plugin, sp_status status) {
  if (status != SP_OK) {
    int32_t count = 0;
    require(plugin.reported > 0 && sp_output_count(plugin.handle(), &count) != SP_OK);
    return;
  }
  Plugin copy;
  const Bytes state = plugin.serialize();
  require(copy.restore(state) == SP_OK && copy.serialize() == state);
}

// No mutation would get past the checksum, so the input stands for all that comes before it.
Bytes sealed(const Bytes& body) {
  uint32_t crc = ~0U;
  for (const char byte : body) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1U) * 0xEDB8'8320U);
  }
  crc = ~crc;
  Bytes state(body.size() + sizeof crc);
  std::memcpy(&*std::copy(body.begin(), body.end(), state.begin()), &crc, sizeof crc);
  return state;
}

// Reads the layout of serialised state without judging it, so that one corpus serves both entries.
class Source {
 public:
  explicit Source(const Bytes& input) : next_(input.data()), end_(next_ + input.size()) {}

  bool is_empty() const { return next_ == end_; }
  const char* bytes(size_t count, size_t zeros = 0) {
    held_.push_back(std::make_unique<char[]>(count + zeros));
    const size_t taken = std::min<size_t>(count, end_ - next_);
    std::copy_n(next_, taken, held_.back().get());
    next_ += taken;
    return held_.back().get();
  }
  int32_t word() {
    int32_t value = 0;
    std::memcpy(&value, bytes(sizeof value), sizeof value);
    return value;
  }
  const char* text() {
    const char* value = bytes(std::find(next_, end_, '\0') - next_, 1);
    bytes(1);
    return value;
  }

 private:
  const char* next_;
  const char* end_;
  std::vector<std::unique_ptr<char[]>> held_;
};

bool is_weight(const char* plugin, const char* version, const char* name) {
  sp_field_info info;
  for (int32_t index = 0; sp_describe_field(plugin, version, index, &info) == SP_OK; ++index) {
    if (std::strcmp(info.name, name) == 0) return info.is_weight != 0;
  }
  return false;
}

size_t element_bytes(sp_type type) {
  return type == SP_FLOAT32 || type == SP_INT32 ? 4 : type == SP_FLOAT16 ? 2 : 1;
}

void create_from(const Bytes& input) {
  constexpr int32_t kMaxLength = 64;
  Source source(input);
  source.bytes(8);
  const char* name = source.text();
  const char* version = source.text();
  source.word();
  std::vector<sp_field> fields;
  while (!source.is_empty()) {
    sp_field field{source.text(), nullptr, source.word(), source.word()};
    if (field.length >= 0 && field.length <= kMaxLength && !is_weight(name, version, field.name)) {
      field.data = source.bytes(field.length * element_bytes(field.type));
    }
    fields.push_back(field);
  }
  fields.shrink_to_fit();
  Plugin plugin;
  check_outcome(plugin,
                sp_create(plugin.handle(), sizeof plugin.memory, name, version, fields.data(),
                          static_cast<int32_t>(fields.size()), &plugin.recorder));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, uintptr_t size) {
  const Bytes input(data, data + size);
  for (const Bytes& state : {input, sealed(input)}) {
    Plugin plugin;
    check_outcome(plugin, plugin.restore(state));
  }
  create_from(input);
  return 0;
}
