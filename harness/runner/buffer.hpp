// Memory of an exact size, between two margins of poison and then two pages that cannot be touched.
//
// ASan reports any access to a margin. Without it, a write there is found afterwards, and a read
// past the end faults if the buffer is placed against the page.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <string>
#include <string_view>

#include "exchange.hpp"
#include "safe_plugins.h"

// They are null without ASan, so one object file serves programs with and without it.
extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void*, size_t);
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, size_t);

namespace runner {

constexpr char kPoison = 0x7F;  // repeated: a huge float or index, a half NaN, int8's top
constexpr int64_t kAgainstPage = -1;

class Buffer {
 public:
  // It starts `offset` bytes past an aligned address. Empty, it is null.
  Buffer(size_t size, int64_t offset) : size_(size) {
    if (size == 0) return;
    const size_t page = sysconf(_SC_PAGESIZE);
    const size_t open_bytes = (size + 2 * kLeastMargin + page - 1) / page * page;
    void* const pages =
        mmap(nullptr, open_bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED, "there is no memory for a buffer");
    char* const open = static_cast<char*>(pages) + page;
    require(mprotect(open, open_bytes, PROT_READ | PROT_WRITE) == 0, "a buffer cannot be opened");
    ahead_ = offset == kAgainstPage ? open_bytes - size : kLeastMargin + offset;
    behind_ = open_bytes - size - ahead_;
    data_ = open + ahead_;
    std::memset(open, kPoison, open_bytes);
    set_forbidden(true, open, ahead_);  // as far as ASan's 8-byte granules allow
    set_forbidden(true, data_ + size, behind_);
  }

  Buffer(const std::string& contents, int64_t offset) : Buffer(contents.size(), offset) {
    contents.copy(data_, size_);
  }

  Buffer(const Buffer&) = delete;

  ~Buffer() {
    if (size_ == 0) return;
    const size_t page = sysconf(_SC_PAGESIZE);
    set_forbidden(false, data_ - ahead_, ahead_ + size_ + behind_);
    require(is_poison(data_ - ahead_, ahead_), "the bytes ahead of a buffer were written");
    require(is_poison(data_ + size_, behind_), "the bytes behind a buffer were written");
    munmap(data_ - ahead_ - page, ahead_ + size_ + behind_ + 2 * page);
  }

  char* data() const { return data_; }
  size_t size() const { return size_; }
  std::string_view contents() const { return {data_, size_}; }

 private:
  static constexpr size_t kLeastMargin = 4 * SP_WORKSPACE_ALIGNMENT;

  static void set_forbidden(bool is_on, const char* start, size_t bytes) {
    const auto set = is_on ? __asan_poison_memory_region : __asan_unpoison_memory_region;
    if (set != nullptr) set(start, bytes);
  }

  static bool is_poison(const char* margin, size_t bytes) {
    return std::string_view(margin, bytes) == std::string(bytes, kPoison);
  }

  size_t size_;
  size_t ahead_ = 0;
  size_t behind_ = 0;
  char* data_ = nullptr;
};

}  // namespace runner
