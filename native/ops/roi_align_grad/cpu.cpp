// ROIAlign's backward. A task owns a band of rows in a group of channels. It adds every box to a
// float32 copy of that band, in an order that depends on the boxes alone, and writes it out once.
// The copy is float64 where boxes are crowded, or float32 has overflowed.
#include "core/kernels.hpp"
#include "cpu/streaming_writer.hpp"
#include "ops/roi_align_grad/cpu_accumulator_precision.hpp"
#include "ops/roi_align_grad/cpu_scatter.hpp"
#include "ops/roi_align_grad/problem.hpp"
#include "ops/roi_common/cpu_strips.hpp"
#include "ops/roi_common/cpu_views.hpp"

namespace sp::SP_TARGET {
namespace {

constexpr int64_t kMaxBandLanes = 1 << 20;
constexpr uintptr_t kPrefetchBytes = 256;

// Channels that lie side by side are read and written fastest together. But a box that crosses
// bands is visited in each, so a band keeps some height.
ChannelGroups groups_for(const Layout& map) {
  constexpr int64_t kRows = 16, kWidest = 256;
  const int64_t blocks = kMaxBandLanes / (kRows * map.width * kBlockLanes);
  return {map, static_cast<int32_t>(clamp<int64_t>(blocks * kBlockLanes, kBlockLanes, kWidest))};
}

// A plane is a group of planar channels, or else all the groups of a block, whose widths may
// differ.
int64_t planes_per_image(const Layout& map) {
  return map.is_planar() ? groups_for(map).count() : map.blocks;
}

// Some rows of a box's bins.
struct Strip {
  const Stencil* stencil;
  Span rows;
};

class Scatterer {
 public:
  Scatterer(const RoiAlignGrad& problem, Arena& arena)
      : problem_(problem),
        map_(problem.map),
        bins_(problem.bins),
        groups_(groups_for(map_)),
        table_(problem, arena),
        strips_(bins_, table_.max_columns(), groups_.widest(), arena),
        band_height_(min(map_.height, kMaxBandLanes / (map_.width * groups_.widest()))),
        sums_(arena.take<float>(band_height_ * map_.width * groups_.widest())),
        float64_lines_(
            arena.take<double>(Strips<float>::line_lanes(table_.max_columns(), groups_.widest()))),
        float64_sums_(arena.take<double>(band_height_ * map_.width * groups_.widest())),
        writer_(groups_.widest() * int64_t{sizeof(float)},
                exceeds_cache(problem.type, map_.elements() + bins_.elements()), arena) {}

  // `rows` counts through the images, their planes and each plane's rows.
  template <class T>
  void run(const Launch& launch, List<SortedBox> order, Range rows) {
    const int64_t planes = planes_per_image(map_);
    while (rows.size() > 0) {
      const int64_t plane = rows.begin / map_.height;
      const auto image = static_cast<int32_t>(plane / planes);
      const Range groups = split_range(groups_.count(), plane % planes, planes);
      const int64_t top = rows.begin % map_.height;
      const int64_t height = min(min(band_height_, map_.height - top), rows.size());
      const Span band = {static_cast<int32_t>(top), static_cast<int32_t>(top + height)};
      for (int64_t index = groups.begin; index < groups.end; ++index) {
        const ChannelGroup group = groups_[index];
        sum_band<T>(launch, image, boxes_in_image(image, order), group, band);
        T* const channel = static_cast<T*>(launch.outputs[0]) + map_.offset(image, group.first);
        write_sums(group, height * map_.width, channel + top * map_.width * map_.lanes);
      }
      rows.begin += height;
    }
  }

 private:
  // Only whole pixels make a run of consecutive output.
  template <class T>
  void write_sums(ChannelGroup group, int64_t pixels, T* to) {
    if (!writer_.bypasses_cache() || map_.is_planar() || group.stored != map_.lanes) {
      return write_blocks<Floats>(sums_, map_, group, pixels, to, kPrefetchBytes);
    }
    writer_.open(to);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      write_blocks<Floats>(sums_ + pixel * group.width, map_, group, 1, writer_.piece<T>());
      writer_.append<T>(group.stored);
    }
    writer_.close();
  }

  // Leaves the band's sums in `sums_`. Only those that overflowed are replaced, since the others
  // must not depend on which band they fall in.
  template <class T>
  void sum_band(const Launch& launch, int32_t image, List<SortedBox> sorted, ChannelGroup group,
                Span rows) {
    if (image != checked_image_) needs_float64_ = needs_float64(problem_, launch, sorted);
    checked_image_ = image;
    const int64_t row_step = map_.width * group.width;
    if (!needs_float64_) {
      add_boxes<T>(launch, sorted, group, Band<float>{rows, row_step, sums_}, strips_.lines);
      if (!std::is_same_v<T, float> || !has_overflowed()) return;
    }
    add_boxes<T>(launch, sorted, group, Band<double>{rows, row_step, float64_sums_},
                 float64_lines_);
    for (int64_t at = 0; at < rows.size() * row_step; ++at) {
      if (needs_float64_ || !std::isfinite(sums_[at]))
        sums_[at] = static_cast<float>(float64_sums_[at]);
    }
  }

  template <class T, class Real>
  __attribute__((noinline)) void add_boxes(const Launch& launch, List<SortedBox> sorted,
                                           ChannelGroup group, Band<Real> band, Real* lines) {
    // Rows are cleared only as boxes come to need them, and so are still in the cache.
    int32_t cleared = band.rows.begin;
    const auto clear_until = [&](int32_t end) {
      for (; cleared < min(end, band.rows.end); ++cleared) {
        memset(band.row(cleared), 0, band.row_step * sizeof(Real));
      }
    };
    const auto bins_of = [&](Strip strip) {
      return static_cast<const T*>(launch.inputs[0]) +
             bins_.offset(strip.stencil->box, group.first) +
             strip.rows.begin * bins_.width * bins_.lanes;
    };
    while (sorted.count > 0) {
      // A strip is added once the next is known, whose bins are fetched meanwhile.
      Strip last = {};
      for (const Stencil& stencil : stencils_for(launch, sorted)) {
        sorted = sorted.after(1);
        const Span footprint = stencil.rows.footprint;
        if (footprint.end <= band.rows.begin || footprint.begin >= band.rows.end) continue;
        strips_.for_each(stencil, group.width, [&](Span rows) {
          const Strip next = {&stencil, bins_reaching(band.rows, stencil.rows, rows)};
          if (next.rows.empty()) return;
          if (last.stencil != nullptr) {
            add_strip(bins_of(last), last, group, band, lines,
                      prefetcher_for(bins_of(next), next.rows, group));
          }
          last = next;
          clear_until(footprint.end);
        });
      }
      if (last.stencil != nullptr) add_strip(bins_of(last), last, group, band, lines, {});
    }
    clear_until(band.rows.end);
  }

  // When all of an image's stencils fit in the table, they serve each of its groups.
  List<Stencil> stencils_for(const Launch& launch, List<SortedBox> sorted) {
    if (sorted.items != first_in_table_) stencils_ = table_.fill(launch, sorted);
    first_in_table_ = sorted.items;
    return stencils_;
  }

  template <class T>
  Prefetcher<Use::once> prefetcher_for(const T* bins, Span rows, ChannelGroup group) const {
    constexpr int64_t kBytes = sizeof(T);
    const int64_t count = rows.size() * bins_.width, calls = rows.size() + bins_.width;
    if (bins_.is_planar()) {
      return {bins, count * kBytes, group.stored, bins_.pixels() * kBytes, calls};
    }
    return {bins, group.stored * kBytes, count, bins_.lanes * kBytes, calls};
  }

  template <class T, class Real>
  __attribute__((noinline)) void add_strip(const T* bins, Strip strip, ChannelGroup group,
                                           Band<Real> band, Real* lines,
                                           const Prefetcher<Use::once>& next) const {
    read_blocks<Floats>(bins, bins_, group, strip.rows.size() * bins_.width, strips_.bins);
    const auto add = [&](auto width) {
      scatter_bins(strips_.bins, width, *strip.stencil, strip.rows,
                   static_cast<int32_t>(bins_.width), lines, band, next);
    };
    if constexpr (std::is_same_v<Real, float>) {
      if (group.width == kBlockLanes) return add(BlockWidth{});
    }
    add(group.width);
  }

  const RoiAlignGrad& problem_;
  Layout map_;
  Layout bins_;
  ChannelGroups groups_;
  StencilTable<AveragedSamples> table_;
  Strips<float> strips_;
  int64_t band_height_;
  float* sums_;
  double* float64_lines_;
  double* float64_sums_;
  StreamingWriter writer_;
  int32_t checked_image_ = kNoImage;
  bool needs_float64_ = false;
  List<Stencil> stencils_ = {};
  const SortedBox* first_in_table_ = nullptr;
};

int64_t row_count(const Layout& map) { return map.images * planes_per_image(map) * map.height; }

int32_t tasks_for(const Layout& map, int32_t threads) {
  return task_count(threads, row_count(map), map.elements());
}

}  // namespace

int64_t workspace_bytes(const RoiAlignGrad& problem, int32_t threads) {
  Arena arena;
  arena.take<SortedBox>(problem.boxes.count);
  return arena.bytes() + tasks_for(problem.map, threads) * scratch_bytes<Scatterer>(problem);
}

DeviceError run(const RoiAlignGrad& problem, const Launch& launch) {
  Arena arena(launch.workspace);
  List<SortedBox> order = order_boxes(problem.boxes, launch, arena);
  if (problem.bins.pixels() == 0) order.count = 0;
  const int32_t tasks = tasks_for(problem.map, launch.threads);
  run_tasks<Scatterer>(problem, launch, arena.rest(), tasks, [&](auto& worker, int32_t task) {
    with_type<float, Half>(problem.type, [&](auto element) {
      worker.template run<decltype(element)>(launch, order,
                                             split_range(row_count(problem.map), task, tasks));
    });
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
