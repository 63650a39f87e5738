// Both kernels read indices through these, which report a stray one and give -1.
#pragma once

#include "plugin.hpp"

namespace plugin::SP_TARGET {

SP_DEVICE_INLINE int64_t checked(const Call& call, int64_t index, int64_t count) {
  if (index >= 0 && index < count) return index;
  call.report_faults(SP_FAULT_INDEX);
  return -1;
}

SP_DEVICE_INLINE int64_t cell_of(const Call& call, int64_t interval) {
  const int64_t points = call.ranks_bev.size();
  const int64_t start = checked(call, call.starts[interval], points);
  if (start < 0 || checked(call, call.lengths[interval] - int64_t{1}, points - start) < 0)
    return -1;
  return checked(call, call.ranks_bev[start], call.out_height * call.out_width);
}

struct Point {
  int64_t pixel;
  float weight;
};

SP_DEVICE_INLINE Point point_at(const Call& call, int64_t point) {
  const int64_t* const shape = call.feat.shape;
  const int64_t bin = checked(call, call.ranks_depth[point], call.depth.size());
  const int64_t pixel = checked(call, call.ranks_feat[point], shape[0] * shape[1] * shape[2]);
  return bin < 0 ? Point{-1, 0} : Point{pixel, call.depth[bin]};
}

}  // namespace plugin::SP_TARGET
