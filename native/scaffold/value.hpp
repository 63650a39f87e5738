// The values and operators of a spec's expressions, as checkers/formula_operators.py defines them.
//
// Integers have 128 bits. One that overflows is undefined, as is whatever makes no sense for its
// operands. So is all that depends on it, and a rule that is undefined does not hold.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "core/dimension.hpp"

namespace sp::formula {

__extension__ using Integer = __int128;

struct Value {
  enum class Kind { undefined, integer, real, text, symbolic, list };

  // A view. Only a scope makes one, over memory that lasts as long as it does.
  struct List {
    const void* items;
    int32_t size;
    Value (*item)(const void* items, int32_t index);
  };
  struct Text {
    const char* characters;
    size_t size;
  };

  Kind kind = Kind::undefined;
  union {
    Integer integer = 0;
    double real;
    Text text;
    Dimension symbolic;
    List list;
  };

  bool is(Kind other) const { return kind == other; }
  bool holds() const { return is(Kind::integer) && integer != 0; }
  bool fails() const { return is(Kind::integer) && integer == 0; }
};

Value integer(Integer value);
Value real(double value);
Value text(std::string_view value);
Value symbolic(Dimension value);
Value list(Value::List value);
Value list(const Value* items, int32_t size);
Value listed(std::initializer_list<Value> items);  // until the end of the full expression

Value operator+(const Value& left, const Value& right);
Value operator-(const Value& left, const Value& right);
Value operator*(const Value& left, const Value& right);
Value operator/(const Value& left, const Value& right);  // of real numbers
Value operator%(const Value& left, const Value& right);
Value floor_div(const Value& left, const Value& right);
Value ceil_div(const Value& left, const Value& right);
Value minimum(const Value& left, const Value& right);
Value maximum(const Value& left, const Value& right);
Value floor(const Value& value);
Value float32(const Value& value);

// These give 0 or 1.
Value equal(const Value& left, const Value& right);
Value less(const Value& left, const Value& right);
Value less_equal(const Value& left, const Value& right);
Value multiple_of(const Value& left, const Value& right);
Value is_in(const Value& item, const Value& items);
Value negation(const Value& value);
Value truth(const Value& value);

// To `at`, a negative index counts from the end.
Value at(const Value& items, const Value& index);
Value alternative(const Value& index, std::initializer_list<Value> items);
Value length(const Value& items);
Value product(const Value& items);

// The rank is negative unless `extents` is a list of at most SP_MAX_RANK integers.
sp_shape to_shape(const ShapeScope& scope, const Value& extents);

// These three evaluate no more than they need to, so that one term can guard the next.

template <class Right>
Value both(const Value& left, Right right) {
  return left.fails() ? left : minimum(truth(left), truth(right()));
}

template <class Right>
Value either(const Value& left, Right right) {
  return left.holds() ? integer(1) : maximum(truth(left), truth(right()));
}

template <class Then, class Otherwise>
Value choose(const Value& condition, Then then, Otherwise otherwise) {
  if (condition.is(Value::Kind::integer)) return condition.holds() ? then() : otherwise();
  return truth(condition) * then() + negation(condition) * otherwise();
}

}  // namespace sp::formula
