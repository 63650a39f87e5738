#include "scaffold/value.hpp"

#include <cmath>

namespace sp::formula {
namespace {

using Kind = Value::Kind;

bool are_integers(const Value& a, const Value& b) {
  return a.is(Kind::integer) && b.is(Kind::integer);
}

bool is_number(const Value& value) { return value.is(Kind::integer) || value.is(Kind::real); }

bool are_numbers(const Value& a, const Value& b) { return is_number(a) && is_number(b); }

template <class Real = double>
Real to_real(const Value& number) {
  return number.is(Kind::real) ? Real{number.real} : static_cast<Real>(number.integer);
}

bool is_dimension(const Value& value) {
  return value.is(Kind::symbolic) ||
         (value.is(Kind::integer) && value.integer >= INT64_MIN && value.integer <= INT64_MAX);
}

Dimension to_dimension(const sp_shape_builder& builder, const Value& value) {
  if (value.is(Kind::symbolic)) return value.symbolic;
  return {&builder, builder.constant(builder.context, static_cast<int64_t>(value.integer))};
}

// For operands that are not both numbers.
Value build(Dimension (Dimension::*operation)(Dimension) const, const Value& a, const Value& b) {
  if (!is_dimension(a) || !is_dimension(b)) return {};
  const sp_shape_builder& builder = *(a.is(Kind::symbolic) ? a : b).symbolic.builder;
  return symbolic((to_dimension(builder, a).*operation)(to_dimension(builder, b)));
}

Value equal_scalars(const Value& a, const Value& b) {
  if (a.is(Kind::text) && b.is(Kind::text)) {
    return integer(std::string_view(a.text.characters, a.text.size) ==
                   std::string_view(b.text.characters, b.text.size));
  }
  return integer(1) - less(a, b) - less(b, a);
}

Value item(const Value& items, int32_t index) { return items.list.item(items.list.items, index); }

}  // namespace

Value integer(Integer value) { return {Kind::integer, {value}}; }

Value real(double value) {
  Value result{std::isfinite(value) ? Kind::real : Kind::undefined, {}};
  result.real = value;
  return result;
}

Value text(std::string_view value) {
  Value result{Kind::text, {}};
  result.text = {value.data(), value.size()};
  return result;
}

Value symbolic(Dimension value) {
  Value result{Kind::symbolic, {}};
  result.symbolic = value;
  return result;
}

Value list(Value::List value) {
  Value result{Kind::list, {}};
  result.list = value;
  return result;
}

Value list(const Value* items, int32_t size) {
  return list({items, size, [](const void* values, int32_t index) {
                 return static_cast<const Value*>(values)[index];
               }});
}

Value listed(std::initializer_list<Value> items) {
  return list(items.begin(), static_cast<int32_t>(items.size()));
}

Value operator+(const Value& a, const Value& b) {
  if (Integer sum = 0; are_integers(a, b)) {
    return __builtin_add_overflow(a.integer, b.integer, &sum) ? Value{} : integer(sum);
  }
  return are_numbers(a, b) ? real(to_real(a) + to_real(b)) : build(&Dimension::operator+, a, b);
}

Value operator-(const Value& a, const Value& b) {
  if (Integer difference = 0; are_integers(a, b)) {
    const bool overflows = __builtin_sub_overflow(a.integer, b.integer, &difference);
    return overflows ? Value{} : integer(difference);
  }
  return are_numbers(a, b) ? real(to_real(a) - to_real(b)) : build(&Dimension::operator-, a, b);
}

Value operator*(const Value& a, const Value& b) {
  if (Integer result = 0; are_integers(a, b)) {
    return __builtin_mul_overflow(a.integer, b.integer, &result) ? Value{} : integer(result);
  }
  return are_numbers(a, b) ? real(to_real(a) * to_real(b)) : build(&Dimension::operator*, a, b);
}

Value operator/(const Value& a, const Value& b) {
  if (!are_numbers(a, b)) return {};
  return real(to_real(b) == 0 ? 0 : to_real(a) / to_real(b));
}

Value floor_div(const Value& a, const Value& b) {
  if (are_integers(a, b)) {
    if (b.integer == 0) return b;
    if (b.integer == -1) return integer(0) - a;  // the one quotient that can overflow
    const Integer rest = a.integer % b.integer;
    return integer(a.integer / b.integer - (rest != 0 && (rest < 0) != (b.integer < 0)));
  }
  if (b.is(Kind::integer) && b.integer > 0) return build(&Dimension::floor_div, a, b);
  if (!is_dimension(a) || !is_dimension(b)) return {};
  // A builder divides only by what is positive.
  const Value sign = maximum(minimum(b, integer(1)), integer(-1));
  return build(&Dimension::floor_div, a * sign, maximum(b * sign, integer(1)));
}

Value ceil_div(const Value& a, const Value& b) {
  if (a.is(Kind::symbolic) && b.is(Kind::integer) && b.integer > 0) {
    return floor_div(a + integer(b.integer - 1), b);
  }
  return integer(0) - floor_div(integer(0) - a, b);
}

Value operator%(const Value& a, const Value& b) { return a - floor_div(a, b) * b; }

Value minimum(const Value& a, const Value& b) {
  if (!are_numbers(a, b)) return build(&Dimension::at_most, a, b);
  return less(b, a).holds() ? b : a;
}

Value maximum(const Value& a, const Value& b) {
  if (!are_numbers(a, b)) return build(&Dimension::at_least, a, b);
  return less(a, b).holds() ? b : a;
}

Value floor(const Value& value) {
  if (!value.is(Kind::real)) return value.is(Kind::symbolic) || is_number(value) ? value : Value{};
  if (std::fabs(value.real) >= 0x1p126) return {};
  return integer(static_cast<Integer>(std::floor(value.real)));
}

Value float32(const Value& value) {
  return is_number(value) ? real(static_cast<float>(to_real(value))) : Value{};
}

Value less(const Value& a, const Value& b) {
  if (are_integers(a, b)) return integer(a.integer < b.integer);
  if (are_numbers(a, b)) return integer(to_real<long double>(a) < to_real<long double>(b));
  return build(&Dimension::at_most, build(&Dimension::at_least, b - a, integer(0)), integer(1));
}

Value less_equal(const Value& a, const Value& b) { return integer(1) - less(b, a); }

Value equal(const Value& a, const Value& b) {
  if (!a.is(Kind::list) || !b.is(Kind::list)) return equal_scalars(a, b);
  Value result = integer(a.list.size == b.list.size);
  for (int32_t index = 0; index < a.list.size && !result.fails(); ++index) {
    result = minimum(result, equal_scalars(item(a, index), item(b, index)));
  }
  return result;
}

Value multiple_of(const Value& a, const Value& b) { return negation(a % b); }

Value is_in(const Value& sought, const Value& items) {
  if (!items.is(Kind::list) || sought.is(Kind::undefined)) return {};
  Value result = integer(0);
  for (int32_t index = 0; index < items.list.size && !result.holds(); ++index) {
    result = maximum(result, equal_scalars(sought, item(items, index)));
  }
  return result;
}

Value negation(const Value& value) {
  return value.is(Kind::real) ? Value{} : equal_scalars(value, integer(0));
}

Value truth(const Value& value) { return integer(1) - negation(value); }

Value at(const Value& items, const Value& index) {
  if (!items.is(Kind::list) || !index.is(Kind::integer)) return {};
  const Integer position = index.integer + (index.integer < 0 ? items.list.size : 0);
  if (position < 0 || position >= items.list.size) return {};
  return item(items, static_cast<int32_t>(position));
}

Value alternative(const Value& index, std::initializer_list<Value> items) {
  return less(index, integer(0)).fails() ? at(listed(items), index) : Value{};
}

Value length(const Value& items) {
  return items.is(Kind::list) ? integer(items.list.size) : Value{};
}

Value product(const Value& items) {
  if (!items.is(Kind::list)) return {};
  Value result = integer(1);
  for (int32_t index = 0; index < items.list.size; ++index) result = result * item(items, index);
  return result;
}

sp_shape to_shape(const ShapeScope& scope, const Value& extents) {
  constexpr sp_shape kUndefined{-1, {}};
  if (!extents.is(Kind::list) || extents.list.size > SP_MAX_RANK) return kUndefined;
  sp_shape shape{extents.list.size, {}};
  for (int32_t axis = 0; axis < shape.rank; ++axis) {
    const Value extent = item(extents, axis);
    if (!is_dimension(extent)) return kUndefined;
    shape.extents[axis] = to_dimension(scope.builder, extent).handle;
  }
  return shape;
}

}  // namespace sp::formula
