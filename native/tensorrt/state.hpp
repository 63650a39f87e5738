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
    int32_t expected_count = 0;
    if (sp_output_count(get(), &expected_count) != SP_OK || count != expected_count) return false;
    for (int32_t index = 0; index < count; ++index) {
      sp_tensor expected;
      if (sp_output_tensor(get(), index, &expected) != SP_OK || !same(expected, outputs[index]))
        return false;
    }
    return true;
  }

 private:
  static bool same(const sp_tensor& expected, const sp_tensor& given) {
    bool is_same = expected.type == given.type && expected.format == given.format &&
                   expected.shape.rank == given.shape.rank;
    for (int32_t axis = 0; axis < expected.shape.rank; ++axis) {
      is_same = is_same && expected.shape.extents[axis] == given.shape.extents[axis];
    }
    return is_same;
  }

  alignas(SP_PLUGIN_ALIGNMENT) std::byte bytes_[SP_PLUGIN_BYTES] = {};
};

inline constexpr const char* kWrongOutputs = "the outputs are not those that the inputs give";

}  // namespace sp::tensorrt
