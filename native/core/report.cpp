#include "core/report.hpp"

namespace sp {

void Message::append(const char* text) {
  for (; length_ < kCapacity && *text != '\0'; ++text) text_[length_++] = *text;
}

// std::to_chars would export a table from the library, of a kind that forbids unloading it.
void Message::append(int64_t number) {
  auto magnitude = static_cast<uint64_t>(number);
  if (number < 0) {
    append("-");
    magnitude = -magnitude;
  }
  char digits[20] = {};
  char* first = digits + sizeof digits - 1;
  do {
    *--first = static_cast<char>('0' + magnitude % 10);
    magnitude /= 10;
  } while (magnitude != 0);
  append(first);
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
