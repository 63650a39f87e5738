// Collects a run of consecutive output in the cache, and writes it out in whole cache lines.
//
// A kernel may therefore store whole vectors past the end of what it has made. And when the tensors
// are too large for the cache, lines go straight to memory without being read first.
#pragma once

#include <cstdint>
#include <cstring>

#include "cpu/cache.hpp"
#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"

namespace sp::SP_TARGET {

class StreamingWriter {
 public:
  StreamingWriter(int64_t largest_piece_bytes, bool bypasses_cache, Arena& arena)
      : buffer_(arena.take<char>(kBatchBytes + largest_piece_bytes + kCacheLine)),
        bypasses_cache_(bypasses_cache) {}

  StreamingWriter(const StreamingWriter&) = delete;
  StreamingWriter& operator=(const StreamingWriter&) = delete;
  ~StreamingWriter() {
    if (bypasses_cache_) finish_stores_past_cache();
  }

  bool bypasses_cache() const { return bypasses_cache_; }

  void open(void* output) {
    output_ = static_cast<char*>(output);
    begin_ = end_ = static_cast<int64_t>(reinterpret_cast<uintptr_t>(output) % kCacheLine);
  }

  // Where to make the next piece. Another vector fits after it.
  template <class T>
  SP_INLINE T* piece() const {
    return reinterpret_cast<T*>(buffer_ + end_);
  }

  template <class T>
  SP_INLINE void append(int64_t elements) {
    end_ += elements * int64_t{sizeof(T)};
    if (end_ >= kBatchBytes) write_whole_lines();
  }

  void close() {
    if (end_ >= kCacheLine) write_whole_lines();
    write_until(end_);
  }

 private:
  static constexpr int64_t kBatchBytes = 512;

  void write_until(int64_t position) {
    memcpy(output_, buffer_ + begin_, position - begin_);
    output_ += position - begin_;
    begin_ = position;
  }

  void write_whole_lines() {
    if (begin_ > 0) write_until(kCacheLine);
    const char* const from = buffer_ + begin_;
    const int64_t bytes = (end_ - begin_) & -kCacheLine;
    char* const to = output_;
    if (bypasses_cache_) {
      for (int64_t line = 0; line < bytes; line += kCacheLine) {
        for (int part = 0; part < kCacheLine; part += kVectorBytes) {
          store_past_cache(to + line + part, load_bits<Ints>(from + line + part));
        }
      }
    } else {
      for (int64_t at = 0; at < bytes; at += kVectorBytes) {
        store_bits(to + at, in_register(load_bits<Ints>(from + at)));
      }
    }
    memcpy(buffer_, from + bytes, kCacheLine);  // at least one line further on
    output_ += bytes;
    begin_ = 0;
    end_ %= kCacheLine;
  }

  char* buffer_;  // aligned as the output is; holds what is unwritten from begin_ to end_
  bool bypasses_cache_;
  char* output_ = nullptr;
  int64_t begin_ = 0;
  int64_t end_ = 0;
};

}  // namespace sp::SP_TARGET
