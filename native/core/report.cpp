#include "core/report.hpp"

#include <charconv>

namespace sp {

void Message::append(const char* text) {
  for (; length_ < kCapacity && *text != '\0'; ++text) text_[length_++] = *text;
}

void Message::append(int64_t number) {
  char digits[21] = {};
  std::to_chars(digits, digits + 20, number);
  append(digits);
}

void Message::append(const sp_shape& shape) {
  append("[");
  for (int32_t axis = 0; axis < shape.rank; ++axis) {
    if (axis > 0) append(", ");
    append(shape.extents[axis]);
  }
  append("]");
}

}  // namespace sp
