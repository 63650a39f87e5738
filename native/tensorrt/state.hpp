// The memory of one plugin behind the C interface. A copy is a clone.
#pragma once

#include <cstddef>

#include "safe_plugins.h"

namespace sp::tensorrt {

class State {
 public:
  sp_plugin* get() { return reinterpret_cast<sp_plugin*>(bytes_); }
  const sp_plugin* get() const { return reinterpret_cast<const sp_plugin*>(bytes_); }

  // Whether these are the outputs of the configured plugin.
  bool has_outputs(const sp_tensor* outputs, int32_t count) const {
    int32_t due_count = 0;
    if (sp_output_count(get(), &due_count) != SP_OK || count != due_count) return false;
    for (int32_t index = 0; index < count; ++index) {
      sp_tensor due;
      if (sp_output_tensor(get(), index, &due) != SP_OK || !same(due, outputs[index])) return false;
    }
    return true;
  }

 private:
  static bool same(const sp_tensor& due, const sp_tensor& given) {
    bool is_same =
        due.type == given.type && due.format == given.format && due.shape.rank == given.shape.rank;
    for (int32_t axis = 0; axis < due.shape.rank; ++axis) {
      is_same = is_same && due.shape.extents[axis] == given.shape.extents[axis];
    }
    return is_same;
  }

  alignas(SP_PLUGIN_ALIGNMENT) std::byte bytes_[SP_PLUGIN_BYTES] = {};
};

inline constexpr const char* kWrongOutputs = "the outputs are not those that the inputs give";

}  // namespace sp::tensorrt
