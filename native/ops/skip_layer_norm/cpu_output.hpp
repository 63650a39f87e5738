// One task's rows of an output, written block by block.
#pragma once

#include <cstdint>

#include "cpu/streaming_writer.hpp"
#include "ops/skip_layer_norm/cpu_row_sum.hpp"

namespace sp::SP_TARGET {

constexpr int64_t kLargestBlockBytes = int64_t{kBlockVectors} * kVectorBytes;

template <class T>
class RowOutput {
 public:
  // `writer` is used only if it bypasses the cache.
  RowOutput(T* begin, int64_t elements, StreamingWriter& writer)
      : next_(begin), end_(begin + elements), writer_(writer.bypasses_cache() ? &writer : nullptr) {
    if (writer_ != nullptr) writer_->open(begin);
  }

  template <int kCount>
  SP_INLINE void append(Block<kCount> block, const Floats (&values)[kCount]) {
    const int64_t count = kCount == 1 ? min<int64_t>(block.remaining, kLanes) : kCount * kLanes;
    // A row's last vector may run into the task's later rows, which spares a partial access.
    if (kCount == 1 && writer_ == nullptr && end_ - next_ < kLanes) {
      store_first(next_, count, values[0]);
    } else {
      T* const to = writer_ != nullptr ? writer_->piece<T>() : next_;
      if (writer_ == nullptr) block.prefetch(to);
      block.for_each([&](int index, int64_t)
                         SP_INLINE_LAMBDA { store(to + index * kLanes, values[index]); });
    }
    if (writer_ != nullptr) writer_->append<T>(count);
    next_ += count;
  }

  // Rows with padding are never streamed.
  void pad(int64_t count) {
    for (; count > 0; --count) *next_++ = T{};
  }

  void close() {
    if (writer_ != nullptr) writer_->close();
  }

 private:
  T* next_;
  T* end_;
  StreamingWriter* writer_;
};

}  // namespace sp::SP_TARGET
