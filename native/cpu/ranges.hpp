// Runs of numbers and of items.
#pragma once

#include <cstdint>

namespace sp::SP_TARGET {

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

template <class T>
struct List {
  const T* items;
  int32_t count;

  const T* begin() const { return items; }
  const T* end() const { return items + count; }
  const T& operator[](int32_t index) const { return items[index]; }

  List part(Range range) const { return {items + range.begin, static_cast<int32_t>(range.size())}; }
  List after(int32_t skipped) const { return part({skipped, count}); }
};

}  // namespace sp::SP_TARGET
