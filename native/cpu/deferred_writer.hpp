// Writes short runs of output straight to memory, each while the kernel is making the next.
//
// Stores leave the core in order, so a whole run of them that bypass the cache would hold up all
// other work until memory had taken it. A few lines at a time cost almost nothing.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"

namespace sp::SP_TARGET {

class DeferredWriter {
 public:
  DeferredWriter(int64_t largest_run_bytes, Arena& arena)
      : buffer_(arena.take<char>(largest_run_bytes + kCacheLine)),
        other_buffer_(arena.take<char>(largest_run_bytes + kCacheLine)) {}

  DeferredWriter(const DeferredWriter&) = delete;
  DeferredWriter& operator=(const DeferredWriter&) = delete;
  ~DeferredWriter() {
    if (output_ == nullptr) return;
    finish();
    finish_stores_past_cache();
  }

  // Where to make the run that belongs at `output`.
  template <class T>
  T* buffer_for(const T* output) const {
    return reinterpret_cast<T*>(buffer_ + reinterpret_cast<uintptr_t>(output) % kCacheLine);
  }

  // Takes the run that was made there, and finishes the one before.
  template <class T>
  void submit(T* output, int64_t elements) {
    if (output_ != nullptr) finish();
    run_ = reinterpret_cast<const char*>(buffer_for(output));
    std::swap(buffer_, other_buffer_);
    output_ = reinterpret_cast<char*>(output);
    bytes_ = elements * int64_t{sizeof(T)};
    const auto to_line = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(output) % kCacheLine);
    done_ = lines_begin_ = min(to_line, bytes_);
    lines_end_ = lines_begin_ + ((bytes_ - lines_begin_) & -kCacheLine);
    // A run shares its first and last lines with other data, so those do have to be read.
    if (lines_begin_ > 0) __builtin_prefetch(output_, 1);
    if (lines_end_ < bytes_) __builtin_prefetch(output_ + lines_end_, 1);
  }

  SP_INLINE void advance() {
    constexpr int kBytesAtATime = 4 * kCacheLine;
    if (done_ + kBytesAtATime <= lines_end_) write<kBytesAtATime>();
  }

 private:
  template <int kBytes>
  SP_INLINE void write() {
    const char* const from = run_ + done_;
    char* const to = output_ + done_;
    done_ += kBytes;
#pragma GCC unroll 16
    for (int at = 0; at < kBytes; at += kVectorBytes) {
      store_past_cache(to + at, load_bits<Ints>(from + at));
    }
  }

  void finish() {
    while (done_ < lines_end_) write<kCacheLine>();
    memcpy(output_, run_, lines_begin_);
    memcpy(output_ + lines_end_, run_ + lines_end_, bytes_ - lines_end_);
  }

  char* buffer_;
  char* other_buffer_;
  // The run that is being written, and positions in it.
  const char* run_ = nullptr;
  char* output_ = nullptr;
  int64_t bytes_ = 0;
  int64_t lines_begin_ = 0;
  int64_t lines_end_ = 0;
  int64_t done_ = 0;
};

}  // namespace sp::SP_TARGET
