#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"
#include "core/layout.hpp"
#include "safe_plugins.h"

namespace sp {

// The windows along one axis. Each holds at least one input element, and all positions fit int32.
struct Windows {
  int32_t size;
  int32_t stride;
  int32_t dilation;
  int32_t padding;  // before the first element

  SP_INLINE int32_t reach() const { return (size - 1) * dilation + 1; }
  SP_INLINE int32_t start(int32_t window) const { return window * stride - padding; }

  // The window's positions inside an axis of `extent`: step from `begin` by `dilation`.
  SP_INLINE Span inside(int32_t window, int32_t extent) const {
    const int32_t first = start(window);
    return {first < 0 ? first + round_up(-first, dilation) : first, min(first + reach(), extent)};
  }
};

// inputs: the map.
struct MaxPool {
  sp_type type;
  Layout input;
  Layout output;
  Windows rows;
  Windows columns;
};

}  // namespace sp
