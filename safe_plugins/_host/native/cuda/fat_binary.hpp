// The device code that nvcc's start-up code registers: PTX and cubins, for several architectures.
#pragma once

#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

template <class T>
T load(const void* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

// For the newest architecture. Each is empty if it is absent or cannot be unpacked.
struct DeviceCode {
  std::string ptx, cubin;
  bool is_ptx_older = false;  // so it may lack what a kernel does only on the newest GPU
};

struct EntryHeader {
  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t packed_bytes, unused[2], architecture, name[2];
  uint64_t flags, reserved, unpacked_bytes;
};

inline std::string unpack(const char* entry) {
  constexpr uint64_t kLz4 = 0x2000, kZstd = 0x8000;
  const auto header = load<EntryHeader>(entry);
  const char* const packed = entry + header.header_bytes;
  if ((header.flags & (kLz4 | kZstd)) == 0) return {packed, header.padded_bytes};
  const bool is_lz4 = (header.flags & kLz4) != 0;
  void* const library = dlopen(is_lz4 ? "liblz4.so.1" : "libzstd.so.1", RTLD_NOW);
  if (library == nullptr) return "";
  std::string content(header.unpacked_bytes, '\0');
  const size_t bytes = is_lz4 ? reinterpret_cast<int (*)(const char*, char*, int, int)>(
                                    dlsym(library, "LZ4_decompress_safe"))(
                                    packed, content.data(), header.packed_bytes, content.size())
                              : reinterpret_cast<size_t (*)(char*, size_t, const char*, size_t)>(
                                    dlsym(library, "ZSTD_decompress"))(
                                    content.data(), content.size(), packed, header.packed_bytes);
  return bytes == content.size() ? content : "";
}

// `wrapper` is the __fatBinC_Wrapper_t of fatbinary_section.h.
inline DeviceCode read_fat_binary(const char* wrapper) {
  constexpr uint32_t kWrapperMagic = 0x466243B1, kMagic = 0xBA55ED50;
  constexpr uint16_t kPtx = 1, kCubin = 2;
  if (wrapper == nullptr || load<uint32_t>(wrapper) != kWrapperMagic) return {};
  const auto binary = load<const char*>(wrapper + 8);
  if (binary == nullptr || load<uint32_t>(binary) != kMagic) return {};
  const auto architecture = [](const char* entry) {
    return entry != nullptr ? load<EntryHeader>(entry).architecture : 0;
  };
  const char *entry = binary + load<uint16_t>(binary + 6), *ptx = nullptr, *cubin = nullptr;
  for (const char* const end = entry + load<uint64_t>(binary + 8); entry < end;) {
    const auto header = load<EntryHeader>(entry);
    if (header.kind == kPtx && header.architecture > architecture(ptx)) ptx = entry;
    if (header.kind == kCubin && header.architecture > architecture(cubin)) cubin = entry;
    entry += header.header_bytes + header.padded_bytes;
  }
  return {ptx != nullptr ? unpack(ptx) : "", cubin != nullptr ? unpack(cubin) : "",
          architecture(ptx) < architecture(cubin)};
}

inline std::string_view find_section(std::string_view elf, const std::string& name) {
  if (elf.substr(0, SELFMAG) != ELFMAG) return {};
  const auto header = load<Elf64_Ehdr>(elf.data());
  const auto section = [&](size_t index) {
    return load<Elf64_Shdr>(elf.data() + header.e_shoff + index * header.e_shentsize);
  };
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr one = section(index);
    if (name == elf.data() + section(header.e_shstrndx).sh_offset + one.sh_name) {
      return elf.substr(one.sh_offset, one.sh_size);
    }
  }
  return {};
}

// From the EIATTR_KPARAM_INFO records among a kernel's attributes.
inline std::vector<size_t> parameter_sizes(std::string_view cubin, const std::string& kernel) {
  constexpr char kHasLength = 4, kParameter = 0x17;
  const std::string_view records = find_section(cubin, ".nv.info." + kernel);
  std::vector<size_t> sizes;
  for (size_t at = 0; at + 4 <= records.size(); at += 4) {
    const char* const record = records.data() + at;
    if (record[0] != kHasLength) continue;
    at += load<uint16_t>(record + 2);
    if (record[1] != kParameter) continue;
    const size_t position = load<uint16_t>(record + 8);
    if (position >= sizes.size()) sizes.resize(position + 1);
    sizes[position] = load<uint32_t>(record + 12) >> 18;
  }
  return sizes;
}

}  // namespace stand_in
