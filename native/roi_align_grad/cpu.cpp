// ROIAlign's backward. A task owns a band of rows in a group of channels. It adds every box to a
// float32 copy of that band, in an order that depends on the boxes alone, and writes it out once.
#include "core/kernels.hpp"
#include "regions/cpu_cells.hpp"
#include "regions/cpu_strips.hpp"
#include "roi_align_grad/problem.hpp"

namespace sp::SP_TARGET {
namespace {

constexpr int64_t kMostBandPixels = 1 << 16;

// Adds weight * `from` to `to`, for one cell.
SP_INLINE void add_cell(const float* from, Floats weight, float* to) {
  for (int32_t lane = 0; lane < kCellLanes; lane += kLanes) {
    store(to + lane, multiply_add(load<Floats>(from + lane), weight, load<Floats>(to + lane)));
  }
}

class Scatterer {
 public:
  Scatterer(const RoiAlignGrad& problem, Arena& arena)
      : map_(problem.map),
        bins_(problem.bins),
        box_count_(problem.bins.pixels() > 0 ? problem.boxes.count : 0),
        groups_(map_, kCellLanes),
        table_(problem, {problem.sampling}, arena),
        strips_(bins_, table_.most_columns(), kCellLanes, arena),
        band_height_(lesser(map_.height, kMostBandPixels / map_.width)),
        sums_(arena.take<float>(band_height_ * map_.width * kCellLanes)) {}

  // `rows` counts through the images, their groups and each group's rows.
  template <class T>
  void run(const Launch& launch, const Visit* order, Range rows) {
    while (rows.begin < rows.end) {
      const int64_t plane = rows.begin / map_.height;
      const auto image = static_cast<int32_t>(plane / groups_.count());
      const ChannelGroup group = groups_[plane % groups_.count()];
      const int64_t top = rows.begin % map_.height;
      const int64_t height = lesser(lesser(band_height_, map_.height - top), rows.end - rows.begin);
      const Span band = {static_cast<int32_t>(top), static_cast<int32_t>(top + height)};

      memset(sums_, 0, height * map_.width * kCellLanes * sizeof(float));
      for (Range visits = visits_to(image, order, box_count_); visits.begin < visits.end;) {
        if (visits.begin != first_tabled_) {
          stencils_ = table_.fill(launch, order + visits.begin, visits.end - visits.begin);
          first_tabled_ = visits.begin;
        }
        for (const Stencil& stencil : stencils_) {
          add_box(static_cast<const T*>(launch.inputs[0]), stencil, group, band);
        }
        visits.begin += stencils_.count;
      }
      write_cells<Floats>(sums_, map_, group, height * map_.width,
                          static_cast<T*>(launch.output) + map_.offset(image, group.first) +
                              top * map_.width * map_.lanes);
      rows.begin += height;
    }
  }

 private:
  template <class T>
  void add_box(const T* gradient, const Stencil& stencil, ChannelGroup group, Span band) {
    const Span footprint = stencil.rows.footprint;
    if (footprint.end <= band.begin || footprint.begin >= band.end) return;
    gradient += bins_.offset(stencil.box, group.first);
    strips_.for_each(stencil, kCellLanes, [&](Span rows) {
      read_cells<Floats>(gradient + rows.begin * bins_.width * bins_.lanes, bins_, group,
                         rows.size() * bins_.width, strips_.bins);
      spread_across(stencil, rows.size());
      spread_down(stencil, rows, band);
    });
  }

  void spread_across(const Stencil& stencil, int32_t rows) const {
    const int64_t line_step = int64_t{stencil.column_pixels.count} * kCellLanes;
    const int64_t bin_step = bins_.width * kCellLanes;
    memset(strips_.lines, 0, rows * line_step * sizeof(float));
    for (int32_t column = 0; column < bins_.width; ++column) {
      for (const Tap tap : stencil.columns.of(column)) {
        const float* from = strips_.bins + column * kCellLanes;
        float* to = strips_.lines + tap.index * kCellLanes;
        for (int32_t row = 0; row < rows; ++row) {
          add_cell(from + row * bin_step, broadcast<Floats>(tap.weight), to + row * line_step);
        }
      }
    }
  }

  void spread_down(const Stencil& stencil, Span rows, Span band) const {
    const List<int32_t> columns = stencil.column_pixels;
    for (int32_t row = 0; row < rows.size(); ++row) {
      const float* line = strips_.lines + int64_t{row} * columns.count * kCellLanes;
      for (const Tap tap : stencil.rows.of(rows.begin + row)) {
        if (tap.index < band.begin || tap.index >= band.end) continue;
        float* to = sums_ + (tap.index - band.begin) * map_.width * kCellLanes;
        for (int32_t index = 0; index < columns.count; ++index) {
          add_cell(line + index * kCellLanes, broadcast<Floats>(tap.weight),
                   to + columns[index] * kCellLanes);
        }
      }
    }
  }

  Layout map_;
  Layout bins_;
  int32_t box_count_;
  ChannelGroups groups_;
  StencilTable<AveragedSamples> table_;
  Strips<float> strips_;
  int64_t band_height_;
  float* sums_;
  List<Stencil> stencils_ = {};
  int64_t first_tabled_ = -1;
};

int64_t row_count(const Layout& map) {
  return map.images * ChannelGroups(map, kCellLanes).count() * map.height;
}

int32_t tasks_for(const Layout& map, int32_t threads) {
  return task_count(threads, row_count(map), map.elements());
}

}  // namespace

int64_t workspace_bytes(const RoiAlignGrad& problem, int32_t threads) {
  Arena arena;
  arena.take<Visit>(problem.boxes.count);
  return arena.bytes() + tasks_for(problem.map, threads) * scratch_bytes<Scatterer>(problem);
}

DeviceError run(const RoiAlignGrad& problem, const Launch& launch) {
  Arena arena(launch.workspace);
  Visit* const order = arena.take<Visit>(problem.boxes.count);
  order_boxes(problem.boxes, launch, order);
  const int32_t tasks = tasks_for(problem.map, launch.threads);
  run_tasks<Scatterer>(problem, launch, arena.take<char>(0), tasks,
                       [&](auto& worker, int32_t task) {
                         with_float_type(problem.type, [&](auto element) {
                           worker.template run<decltype(element)>(
                               launch, order, share(row_count(problem.map), task, tasks));
                         });
                       });
  return nullptr;
}

}  // namespace sp::SP_TARGET
