// Moves a run of elements between global and shared memory, 16 bytes at a time wherever it starts.
#pragma once

#include <cstdint>

#include "cuda/pack.cuh"

namespace sp::cuda {

// Shared memory for a run of `count` elements at any alignment.
template <class T>
SP_INLINE constexpr int32_t staging_bytes(int32_t count) {
  return round_up<int32_t>(count * sizeof(T), kWideBytes) + kWideBytes;
}

// The whole block calls each method. The copy has the same alignment as the original, so only the
// elements at its two ends go one by one.
template <class T>
class StagedRun {
  using Element = std::remove_const_t<T>;

 public:
  SP_DEVICE StagedRun(T* global, int32_t count, void* staging) : global_(global), count_(count) {
    const auto skew =
        static_cast<int32_t>(reinterpret_cast<uintptr_t>(global) % kWideBytes / sizeof(T));
    shared_ = static_cast<Element*>(staging) + skew;
    head_ = min(count, (kWide<T> - skew) % kWide<T>);
    tail_ = count - (count - head_) % kWide<T>;
  }

  SP_DEVICE Element* data() const { return shared_; }

  // A barrier must follow.
  SP_DEVICE void fetch() const {
    for_each_pack([&](int32_t at) { copy_16_async(shared_ + at, global_ + at); });
    for_each_end([&](int32_t at) { shared_[at] = global_[at]; });
    await_copies();
  }

  // A barrier must come first.
  SP_DEVICE void write_back() const {
    for_each_pack([&](int32_t at) { store(global_ + at, load<kWide<T>>(shared_ + at)); });
    for_each_end([&](int32_t at) { global_[at] = shared_[at]; });
  }

 private:
  template <class Visitor>
  SP_DEVICE void for_each_pack(Visitor visit) const {
    const int32_t step = blockDim.x * kWide<T>;
#pragma unroll 1
    for (int32_t at = head_ + threadIdx.x * kWide<T>; at < tail_; at += step) visit(at);
  }

  template <class Visitor>
  SP_DEVICE void for_each_end(Visitor visit) const {
    const int32_t thread = threadIdx.x;
    const int32_t at = thread < head_ ? thread : tail_ + thread - head_;
    if (at < count_) visit(at);
  }

  T* global_;
  Element* shared_;
  int32_t count_;
  int32_t head_;
  int32_t tail_;
};

}  // namespace sp::cuda
