#include "scaffold/scope.hpp"

#include "scaffold/fields.hpp"

namespace sp::formula {
namespace {

using Kind = Value::Kind;

Value extents_of(const sp_shape& shape) {
  return list({shape.extents, shape.rank, [](const void* extents, int32_t axis) {
                 return integer(static_cast<const int64_t*>(extents)[axis]);
               }});
}

Value field_element(const void* address, int32_t index) {
  const Field& field = *static_cast<const Field*>(address);
  switch (field.type) {
    case SP_CHAR:
      return text(text_of(field));
    case SP_FLOAT32:
      return real(element_of<float>(field, index));
    case SP_INT64:
      return integer(element_of<int64_t>(field, index));
    default:
      return integer(element_of<int32_t>(field, index));
  }
}

}  // namespace

bool Scope::has_types(std::initializer_list<uint32_t> masks) const {
  const sp_tensor* input = inputs_;
  for (const uint32_t mask : masks) {
    const sp_type type = input++->type;
    if (type < 0 || type >= 32 || (mask >> type & 1) == 0) return false;
  }
  return true;
}

Value Scope::shape(int32_t input) {
  if (!has_input(input)) return {};
  if (shapes_ == nullptr) return extents_of(inputs_[input].shape);
  symbolic_shapes_[input] = {shapes_, input};
  return list({&symbolic_shapes_[input], shapes_->inputs[input].rank,
               [](const void* address, int32_t axis) {
                 const auto& source = *static_cast<const SymbolicShape*>(address);
                 return symbolic(source.scope->input(source.input, axis));
               }});
}

Value Scope::type_code(int32_t input) const {
  return has_input(input) && shapes_ == nullptr ? integer(inputs_[input].type) : Value{};
}

Value Scope::format_code(int32_t input) const {
  return has_input(input) && shapes_ == nullptr ? integer(inputs_[input].format) : Value{};
}

Value Scope::output_shape(int32_t output) const { return extents_of(outputs_[output].shape); }

Value Scope::elements(int32_t index) const {
  const Field& field = fields_[index];
  if (!has_field(index)) return {};
  return list({&field, field.type == SP_CHAR ? 1 : field.length, field_element});
}

Value Scope::field_length(int32_t field) const {
  return has_field(field) ? integer(fields_[field].length) : Value{};
}

Value Scope::field_type_code(int32_t field) const {
  return has_field(field) ? integer(fields_[field].type) : Value{};
}

Value Scope::tuple(std::initializer_list<Member> members) {
  int32_t size = 0;
  for (const auto& [value, is_spread] : members) {
    if (value.is(Kind::undefined) || value.is(Kind::list) != is_spread) return {};
    size += is_spread ? value.list.size : 1;
  }
  Value* const items = reserve(size);
  if (items == nullptr) return {};
  Value* next = items;
  for (const auto& [value, is_spread] : members) {
    if (!is_spread) *next++ = value;
    for (int32_t index = 0; is_spread && index < value.list.size; ++index) {
      *next++ = at(value, integer(index));
    }
  }
  return list(items, size);
}

Value* Scope::reserve(int32_t count) {
  if (count > kMaxItems - item_count_) return nullptr;
  item_count_ += count;
  return items_ + item_count_ - count;
}

}  // namespace sp::formula
