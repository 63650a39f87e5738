// Finds each cell's last interval, then sums the cells in parallel.
#include <algorithm>

#include "indices.hpp"

namespace plugin::cpu {

int64_t workspace_bytes(const Call& call) { return call.out_height * call.out_width * sizeof(int); }

Error run(const Call& call) {
  const int64_t cells = call.out_height * call.out_width, channels = call.feat.shape[3];
  int* const owners = static_cast<int*>(call.workspace);
  std::fill_n(owners, cells, -1);
  for (int interval = 0; interval < call.starts.size(); ++interval) {
    if (const int64_t cell = cell_of(call, interval); cell >= 0) owners[cell] = interval;
  }
  call.parallel_for(cells, [&](int64_t cell) {
    float* const sums = &call.bev[cell * channels];
    std::fill_n(sums, channels, 0.0F);
    const int owner = owners[cell];
    for (int at = 0; owner >= 0 && at < call.lengths[owner]; ++at) {
      const auto [pixel, weight] = point_at(call, call.starts[owner] + at);
      for (int c = 0; pixel >= 0 && c < channels; ++c)
        sums[c] += weight * call.feat[pixel * channels + c];
    }
  });
  return nullptr;
}

}  // namespace plugin::cpu
