// Shape rules are written once, against a builder that may evaluate, export or prove them.
#pragma once

#include <cstdint>

#include "core/fields.hpp"
#include "safe_plugins.h"

namespace sp {

// A handle of some builder, with that builder's arithmetic.
struct Dimension {
  const sp_shape_builder* builder;
  int64_t handle;

  Dimension operator+(Dimension other) const { return apply(SP_SUM, other); }
  Dimension operator-(Dimension other) const { return apply(SP_SUB, other); }
  Dimension operator*(Dimension other) const { return apply(SP_PROD, other); }
  Dimension floor_div(Dimension other) const { return apply(SP_FLOOR_DIV, other); }
  Dimension at_least(Dimension other) const { return apply(SP_MAX, other); }
  Dimension at_most(Dimension other) const { return apply(SP_MIN, other); }

 private:
  // A new operation also needs a case in the evaluating builder.
  Dimension apply(sp_operation operation, Dimension other) const {
    return {builder, builder->operation(builder->context, operation, handle, other.handle)};
  }
};

// What a shape rule may use.
struct ShapeScope {
  const sp_shape_builder& builder;
  const sp_shape* inputs;
  Table<FieldRule> rules;
  const Fields& fields;
  int32_t input_count;

  Dimension constant(int64_t value) const {
    return {&builder, builder.constant(builder.context, value)};
  }
  Dimension input(int32_t index, int32_t axis) const {
    return {&builder, inputs[index].extents[axis]};
  }
  Dimension field(int32_t index, int32_t element = 0) const {
    return {&builder, builder.field(builder.context, rules[index].name, element,
                                    fields[index].integers[element])};
  }
};

template <class... Dimensions>
sp_shape make_shape(Dimensions... dimensions) {
  return {sizeof...(dimensions), {dimensions.handle...}};
}

// The builder whose handles are the values themselves. It sets `failed` where a result is not
// defined or does not fit.
sp_shape_builder evaluating_builder(bool& failed);

}  // namespace sp
