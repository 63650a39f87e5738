#include "core/dimension.hpp"

namespace sp {
namespace {

// Only the operations that Dimension offers, so that none is left untested.
bool evaluate(sp_operation operation, int64_t left, int64_t right, int64_t& result) {
  switch (operation) {
    case SP_SUM:
      return !__builtin_add_overflow(left, right, &result);
    case SP_SUB:
      return !__builtin_sub_overflow(left, right, &result);
    case SP_PROD:
      return !__builtin_mul_overflow(left, right, &result);
    case SP_MAX:
      result = left < right ? right : left;
      return true;
    case SP_MIN:
      result = left < right ? left : right;
      return true;
    default:  // SP_FLOOR_DIV
      if (right <= 0) return false;
      result = left / right - (left % right < 0 ? 1 : 0);
      return true;
  }
}

}  // namespace

sp_shape_builder evaluating_builder(bool& failed) {
  return {&failed, [](void*, int64_t value) { return value; },
          [](void*, const char*, int32_t, int64_t value) { return value; },
          [](void* context, sp_operation operation, int64_t left, int64_t right) {
            int64_t result = 0;
            if (!evaluate(operation, left, right, result)) *static_cast<bool*>(context) = true;
            return result;
          }};
}

}  // namespace sp
