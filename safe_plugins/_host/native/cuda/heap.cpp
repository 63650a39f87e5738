// Sees the allocations that enqueue makes on the host. `new` comes here too.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "log.hpp"

extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
}

namespace stand_in {
namespace {

void note(const char* function, size_t bytes) {
  // A generated call may really need gigabytes. Above that, the allocation fails as it would
  // anyway.
  constexpr size_t kMaxBytes = size_t{1} << 31, kImpossibleBytes = size_t{1} << 46;
  if (bytes > kMaxBytes && bytes < kImpossibleBytes) {
    constexpr char kMessage[] = "\nthe plugin needs more host memory than the host allows\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage, sizeof kMessage - 1);
    _exit(EXIT_FAILURE);
  }
  if (!is_heap_watched) return;
  const Entered entered;
  log("heap", function, nullptr, std::to_string(bytes) + " bytes");
}

// So that a member which is never initialised has the same value on every run.
void* painted(void* memory, size_t bytes) {
  constexpr size_t kMaxPainted = 4096;
  return memory != nullptr ? std::memset(memory, 0x5A, std::min(bytes, kMaxPainted)) : nullptr;
}

}  // namespace

EXPORT void sp_watch_heap(bool is_watched) { is_heap_watched = is_watched; }

EXPORT void* malloc(size_t bytes) noexcept {
  note("malloc", bytes);
  return painted(__libc_malloc(bytes), bytes);
}

EXPORT void* calloc(size_t count, size_t bytes) noexcept {
  note("calloc", count * bytes);
  return __libc_calloc(count, bytes);
}

EXPORT void* realloc(void* memory, size_t bytes) noexcept {
  note("realloc", bytes);
  return __libc_realloc(memory, bytes);
}

EXPORT void* memalign(size_t alignment, size_t bytes) noexcept {
  note("aligned_alloc", bytes);
  return painted(__libc_memalign(alignment, bytes), bytes);
}

EXPORT void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return memalign(alignment, bytes);
}

EXPORT int posix_memalign(void** memory, size_t alignment, size_t bytes) noexcept {
  *memory = memalign(alignment, bytes);
  return *memory != nullptr ? 0 : ENOMEM;
}

}  // namespace stand_in
