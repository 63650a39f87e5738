// What a generated expression may read: a call's fields and tensors, each by its position.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "core/rules.hpp"
#include "scaffold/value.hpp"

namespace sp::formula {

// A member of a tuple. With `is_spread`, it is a list that stands for its items.
struct Member {
  Value value;
  bool is_spread = false;
};

// It serves one expression. Whatever the call lacks is undefined.
class Scope {
 public:
  Scope(const Fields& fields, const sp_tensor* inputs, int32_t input_count,
        const sp_tensor* outputs = nullptr)
      : fields_(fields), inputs_(inputs), input_count_(input_count), outputs_(outputs) {}
  explicit Scope(const ShapeScope& shapes)
      : fields_(shapes.fields), input_count_(shapes.input_count), shapes_(&shapes) {}

  bool has_input(int32_t input) const { return input < input_count_; }
  // Whether each of the first inputs has a type whose bit is set in its mask.
  bool has_types(std::initializer_list<uint32_t> masks) const;
  Value shape(int32_t input);
  Value type_code(int32_t input) const;
  Value format_code(int32_t input) const;
  Value output_shape(int32_t output) const;

  bool has_field(int32_t field) const { return fields_[field].length >= 0; }
  Value elements(int32_t field) const;
  Value field_length(int32_t field) const;
  Value field_type_code(int32_t field) const;

  Value tuple(std::initializer_list<Member> members);

  // Loops take a count that is not symbolic, and call body(index).

  template <class Body>
  Value all(const Value& count, Body body) {
    return fold(count, integer(1), [&](const Value& so_far, const Value& index) {
      return both(so_far, [&] { return body(index); });
    });
  }

  template <class Body>
  Value any(const Value& count, Body body) {
    return negation(all(count, [&](const Value& index) { return negation(body(index)); }));
  }

  template <class Body>
  Value sum(const Value& count, Body body) {
    return fold(count, integer(0),
                [&](const Value& so_far, const Value& index) { return so_far + body(index); });
  }

  template <class Body>
  Value collect(const Value& count, Body body) {
    if (!is_loop_count(count)) return {};
    const auto size = static_cast<int32_t>(max<Integer>(count.integer, 0));
    Value* const items = reserve(size);
    if (items == nullptr) return {};
    for (int32_t index = 0; index < size; ++index) items[index] = body(integer(index));
    return list(items, size);
  }

  // Bounds the work of loops and definitions. Once it is false, it stays so.
  bool take_step() { return steps_ < kMaxSteps && ++steps_ > 0; }

 private:
  // The first is the checker's own limit. It counts steps differently, and allows fewer.
  static constexpr int32_t kMaxIterations = 4096;
  static constexpr int32_t kMaxSteps = 1 << 20;
  static constexpr int32_t kMaxItems = 128;  // in all the tuples that are alive

  static bool is_loop_count(const Value& count) {
    return count.is(Value::Kind::integer) && count.integer <= kMaxIterations;
  }

  template <class Step>
  Value fold(const Value& count, Value result, Step step) {
    if (!is_loop_count(count)) return {};
    const int32_t mark = item_count_;
    for (int32_t index = 0; index < count.integer; ++index) {
      if (!take_step()) return {};
      result = step(result, integer(index));
      item_count_ = mark;  // the result is no list
    }
    return result;
  }

  Value* reserve(int32_t count);

  const Fields& fields_;
  const sp_tensor* inputs_ = nullptr;
  int32_t input_count_;
  const sp_tensor* outputs_ = nullptr;
  const ShapeScope* shapes_ = nullptr;

  struct SymbolicShape {
    const ShapeScope* scope;
    int32_t input;
  } symbolic_shapes_[kMaxInputs] = {};
  Value items_[kMaxItems];
  int32_t item_count_ = 0;
  int32_t steps_ = 0;
};

}  // namespace sp::formula
