// Boxes are taken in batches whose tables fit a budget, so the workspace has a bound.
#pragma once

#include <cstdint>

#include "ops/roi_common/cuda_tables.cuh"

namespace sp::cuda {

// take(arena, boxes) lays out the tables of so many boxes.
class Batches {
 public:
  template <class Take>
  Batches(int32_t boxes, Take take) : boxes_(boxes) {
    Arena one;
    Arena all;
    take(one, 1);
    take(all, boxes);
    const int64_t budget = max(kWorkspaceBudget, one.bytes());
    size_ = static_cast<int32_t>(min<int64_t>(budget / one.bytes(), boxes));
    // Not a batch's own bytes, which can fall as the map grows: the workspace for the largest
    // shapes of a profile must serve the others.
    bytes_ = min(all.bytes(), budget);
  }

  int32_t size() const { return size_; }
  int64_t table_bytes() const { return bytes_; }

  // Calls visit(Span) for the boxes of each batch, until one fails.
  template <class Visitor>
  DeviceError for_each(Visitor visit) const {
    for (Span batch{0, size_}; !batch.empty();
         batch = {batch.end, batch.end + min(size_, boxes_ - batch.end)}) {
      if (const DeviceError error = visit(batch)) return error;
    }
    return nullptr;
  }

 private:
  int32_t boxes_;
  int32_t size_;
  int64_t bytes_;
};

// The problem of a batch's boxes alone.
inline Regions batch_regions(Regions regions, Span batch) {
  regions.boxes.count = batch.size();
  regions.bins.images = batch.size();
  return regions;
}

template <class Geometry>
Batches forward_batches(const Regions& regions, const Geometry& geometry) {
  return {regions.boxes.count,
          [&](Arena& arena, int32_t boxes) { take_box_tables(arena, regions, geometry, boxes); }};
}

// Tabulates each batch, and calls pool(regions, tables, launch) as if it had all the boxes.
template <class T, class Geometry, class Pool>
DeviceError pool_in_batches(const Regions& regions, const Geometry& geometry, const Launch& launch,
                            Pool pool) {
  const Batches batches = forward_batches(regions, geometry);
  Arena arena(launch.workspace);
  const BoxTables tables = take_box_tables(arena, regions, geometry, batches.size());
  return batches.for_each([&](Span batch) {
    const DeviceError error = start_tabulating(regions, batch, geometry, tables, launch);
    if (error != nullptr) return error;
    Launch part = launch;
    part.outputs[0] =
        static_cast<T*>(launch.outputs[0]) + batch.begin * regions.bins.image_elements();
    return pool(batch_regions(regions, batch), tables, part);
  });
}

}  // namespace sp::cuda
