// Device memory, which is host memory that is mapped only when touched.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "log.hpp"

namespace stand_in {

struct Region {
  size_t mapped_bytes;
  char* begin;  // with `bytes`, the part that a plugin may use
  size_t bytes;
  std::string label;  // empty for the plugin's own allocations
  bool is_pinned = false;

  std::string name() const { return label.empty() ? "its own allocation" : label; }

  bool holds(const void* start, size_t count) const {
    const size_t offset = static_cast<const char*>(start) - begin;
    return offset <= bytes && count <= bytes - offset;
  }
};

class Regions {
 public:
  char* allocate(size_t bytes, const char* label = "") {
    // The slack keeps a pointer that is a little too far from seeming to be in the next region.
    constexpr size_t kSlackBytes = 1 << 16, kMaxBytes = size_t{1} << 40;
    if (bytes > kMaxBytes) return nullptr;
    // A plugin may align its workspace by address, which must give every copy the same offsets.
    constexpr size_t kAlignment = 1 << 21;
    const size_t mapped_bytes = bytes + kSlackBytes + kAlignment;
    void* const mapped = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    const size_t skipped = -reinterpret_cast<uintptr_t>(mapped) % kAlignment;
    if (skipped != 0) munmap(mapped, skipped);
    char* const start = static_cast<char*>(mapped) + skipped;
    all_[start] = {mapped_bytes - skipped, start, bytes, label};
    return start;
  }

  bool release(void* start) {
    const auto found = all_.find(static_cast<char*>(start));
    if (found == all_.end()) return false;
    munmap(start, found->second.mapped_bytes);
    all_.erase(found);
    return true;
  }

  Region* around(const void* pointer) {
    auto found = all_.upper_bound(static_cast<const char*>(pointer));
    if (found == all_.begin()) return nullptr;
    --found;
    return pointer < found->first + found->second.mapped_bytes ? &found->second : nullptr;
  }

  int64_t plugin_bytes() const {
    int64_t total = 0;
    for (const auto& [start, region] : all_) total += region.label.empty() ? region.bytes : 0;
    return total;
  }

  // The same words for the same place in every copy of a plugin, whatever its address.
  std::string describe(const void* pointer) {
    const Region* const region = around(pointer);
    if (region == nullptr) return pointer == nullptr ? "null" : "host memory";
    const int64_t offset = static_cast<const char*>(pointer) - region->begin;
    return region->name() + (offset != 0 ? " + " + std::to_string(offset) : "");
  }

  // The plugin's own memory, such as its weights, is told apart by what it holds.
  std::string describe_with_content(const void* pointer) {
    constexpr size_t kMaxHashedBytes = 1 << 14;
    const Region* const region = around(pointer);
    if (region == nullptr || !region->label.empty()) return describe(pointer);
    uint64_t hash = 0;
    for (size_t at = 0; at < std::min(region->bytes, kMaxHashedBytes); at += sizeof(void*)) {
      const char* word = nullptr;
      std::memcpy(&word, region->begin + at, sizeof word);
      if (word == nullptr) continue;
      const Region* const target = around(word);
      const uint64_t value = target ? word - target->begin : reinterpret_cast<uintptr_t>(word);
      hash = (hash ^ value ^ (value >> 32) ^ (at << 40)) * 0x9E3779B97F4A7C15 + 1;
    }
    return describe(pointer) + " with the checksum " + std::to_string(hash >> 32);
  }

 private:
  std::map<const char*, Region> all_;
};

}  // namespace stand_in
