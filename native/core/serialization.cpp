// Serialised state, version 1. Words are 32 bits, little-endian; texts end with a zero byte.
//
//   "SPLG", format version, plugin name, plugin version, field count,
//   for each field: name, type, length, and its values unless it describes weights,
//   CRC-32 of all before it
//
// Fields go by name, so state stays readable when a plugin gains optional fields. Restoring is
// sp_create on what was read, so it cannot make a plugin that creation would refuse.
#include <cstring>

#include "core/plugin.hpp"
#include "core/pointers.hpp"

namespace sp {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

constexpr uint32_t kMagic = 0x474C'5053;
constexpr uint32_t kFormatVersion = 1;
constexpr size_t kWordBytes = 4;

uint32_t crc32(const char* bytes, size_t count) {
  uint32_t crc = ~0U;
  for (size_t index = 0; index < count; ++index) {
    crc ^= static_cast<unsigned char>(bytes[index]);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1U) * 0xEDB8'8320U);
  }
  return ~crc;
}

// With no buffer, it only measures.
struct Writer {
  char* buffer;
  size_t size = 0;

  void bytes(const void* source, size_t count) {
    if (buffer != nullptr) std::memcpy(buffer + size, source, count);
    size += count;
  }
  void word(uint32_t value) { bytes(&value, kWordBytes); }
  void text(const char* value) { bytes(value, std::strlen(value) + 1); }
};

// Past the end it gives zeros and empty texts, and remembers that it did.
struct Reader {
  const char* next;
  size_t left;
  bool overran = false;

  const char* bytes(size_t count) {
    overran = overran || count > left;
    if (overran) return nullptr;
    left -= count;
    next += count;
    return next - count;
  }
  uint32_t word() {
    uint32_t value = 0;
    if (const char* source = bytes(kWordBytes)) std::memcpy(&value, source, kWordBytes);
    return value;
  }
  const char* text() {
    const char* value = bytes(strnlen(next, left) + 1);
    return value == nullptr ? "" : value;
  }
};

size_t write_state(const sp_plugin& plugin, char* buffer) {
  const Table<FieldRule> rules = plugin.rules->fields;
  uint32_t given = 0;
  for (const Field& field : plugin.fields) given += field.is_given ? 1 : 0;

  Writer writer{buffer};
  writer.word(kMagic);
  writer.word(kFormatVersion);
  writer.text(plugin.rules->name);
  writer.text(plugin.rules->version);
  writer.word(given);
  for (int32_t index = 0; index < rules.size(); ++index) {
    const Field& field = plugin.fields[index];
    if (!field.is_given) continue;
    const auto length = static_cast<uint32_t>(field.length);
    writer.text(rules[index].name);
    writer.word(static_cast<uint32_t>(field.type));
    writer.word(length);
    if (rules[index].kind == FieldKind::integers) {
      writer.bytes(field.integers, length * value_bytes(field.type));
    }
    if (rules[index].kind == FieldKind::real) writer.bytes(&field.real, kWordBytes);
  }
  writer.word(buffer == nullptr ? 0 : crc32(buffer, writer.size));
  return writer.size;
}

sp_status check_header(const char* state, size_t bytes, const Reporter& reporter) {
  Reader reader{state, bytes};
  if (bytes < 3 * kWordBytes || bytes > kMaxStateBytes || reader.word() != kMagic) {
    return reporter.refuse(SP_CORRUPT_STATE, "this is not serialised plugin state");
  }
  const size_t body_bytes = bytes - kWordBytes;
  if (Reader{state + body_bytes, kWordBytes}.word() != crc32(state, body_bytes)) {
    return reporter.refuse(SP_CORRUPT_STATE, "the state is cut short or damaged: wrong checksum");
  }
  if (const uint32_t version = reader.word(); version != kFormatVersion) {
    return reporter.refuse(SP_CORRUPT_STATE, "the state has format version ", int64_t{version},
                           ", but this release reads version ", int64_t{kFormatVersion});
  }
  return SP_OK;
}

sp_field read_field(Reader& reader, Table<FieldRule> rules) {
  const char* name = reader.text();
  const uint32_t type = reader.word();
  const uint32_t length = reader.word();
  const int32_t index = find_field(rules, name);
  const bool has_values = index < 0 || rules[index].kind != FieldKind::weights;
  return {name,
          has_values ? reader.bytes(length * value_bytes(static_cast<sp_type>(type))) : nullptr,
          static_cast<sp_type>(type), static_cast<int32_t>(length)};
}

}  // namespace
}  // namespace sp

using namespace sp;

sp_status sp_serialize(const sp_plugin* plugin, void* state, size_t capacity, size_t* state_bytes) {
  SP_RETURN_IF_REFUSED(check_created(plugin));
  if (!is_valid_pointer(state_bytes)) {
    return plugin->reporter.refuse(SP_BAD_ARGUMENT, "state_bytes is null or misaligned");
  }
  *state_bytes = write_state(*plugin, nullptr);
  if (state == nullptr && capacity == 0) return SP_OK;
  if (state == nullptr || capacity < *state_bytes) {
    return plugin->reporter.refuse(SP_BAD_ARGUMENT, "the state needs a buffer of ",
                                   static_cast<int64_t>(*state_bytes), " bytes");
  }
  write_state(*plugin, static_cast<char*>(state));
  return SP_OK;
}

sp_status sp_restore(sp_plugin* plugin, size_t plugin_bytes, const void* state, size_t state_bytes,
                     const sp_recorder* recorder) {
  const Reporter reporter = anonymous_reporter(recorder);
  SP_RETURN_IF_REFUSED(reset_plugin(plugin, plugin_bytes, reporter));
  if (state == nullptr) return reporter.refuse(SP_BAD_ARGUMENT, "the state is null");
  const auto* bytes = static_cast<const char*>(state);
  SP_RETURN_IF_REFUSED(check_header(bytes, state_bytes, reporter));

  Reader reader{bytes + 2 * kWordBytes, state_bytes - 3 * kWordBytes};
  const char* name = reader.text();
  const char* version = reader.text();
  const uint32_t count = reader.word();
  const Rules* rules = find_plugin(name, version).rules;
  if (rules == nullptr) {
    return reporter.refuse(SP_UNKNOWN_PLUGIN, "the state is of an unknown plugin: ", name,
                           " version ", version);
  }
  sp_field fields[kMaxFields] = {};
  for (uint32_t index = 0; index < min<uint32_t>(count, kMaxFields); ++index) {
    fields[index] = read_field(reader, rules->fields);
  }
  if (count > kMaxFields || reader.overran || reader.left != 0) {
    return reporter.refuse(SP_CORRUPT_STATE, "the state's fields do not match its length");
  }
  return sp_create(plugin, plugin_bytes, name, version, fields, static_cast<int32_t>(count),
                   recorder);
}
