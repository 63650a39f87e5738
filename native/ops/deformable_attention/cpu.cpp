// Deformable attention, a tile of rows at a time. The lanes first hold the tile's samples, to find
// their taps, and then a row's channels, to sum them. No lane depends on another, so the bits do
// not depend on the vectors' width.
#include "core/kernels.hpp"
#include "core/overflow.hpp"
#include "cpu/specialize.hpp"
#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"
#include "ops/deformable_attention/cpu_tile.hpp"

namespace sp::SP_TARGET {
namespace {

constexpr int kMaxVectors = 4;  // of channels that are summed side by side
constexpr int32_t kPrefetchedSamples = 4;

template <class T>
class RowSummer {
 public:
  RowSummer(const DeformableAttention& problem, const Launch& launch, const Tile& tile)
      : problem_(problem),
        tile_(tile),
        value_(static_cast<const T*>(launch.inputs[DeformableAttention::kValue])),
        output_(static_cast<T*>(launch.outputs[0])),
        rows_per_image_(int64_t{problem.queries} * problem.heads),
        image_elements_(int64_t{problem.positions} * problem.position_stride) {}

  // The tile holds the samples of these rows.
  void sum_rows(Range rows) {
    const int64_t lead = ceil_div(kPrefetchedSamples, problem_.samples);
    Row ahead = first_of(rows);
    for (Row row = ahead; row.index < rows.end; advance(row)) {
      for (; ahead.index < min(row.index + lead + 1, rows.end); advance(ahead)) prefetch(ahead);
      T* const to = output_ + row.index * problem_.channels;
      if (problem_.channels < kLanes) {
        sum_part_of_vector(row, to);
      } else {
        sum_whole_vectors(row, to);
      }
    }
  }

  uint32_t faults() const {
    uint32_t all = 0;
    for (int lane = 0; lane < kLanes; ++lane) all |= faults_[lane];
    return all;
  }

 private:
  struct Row {
    int64_t index;
    int64_t image;
    int32_t head;
    Span samples;  // in the tile
  };

  Row first_of(Range rows) const {
    const auto head = static_cast<int32_t>(rows.begin % problem_.heads);
    return {rows.begin, rows.begin / rows_per_image_, head, {0, problem_.samples}};
  }

  SP_INLINE void advance(Row& row) const {
    ++row.index;
    row.image += row.index == (row.image + 1) * rows_per_image_;
    row.head = row.head + 1 == problem_.heads ? 0 : row.head + 1;
    row.samples = {row.samples.end, row.samples.end + problem_.samples};
  }

  // In the value, the row's head at its image's first position.
  SP_INLINE int64_t origin_of(const Row& row) const {
    return row.image * image_elements_ + row.head * problem_.channels;
  }

  // The taps are scattered, so the time goes in waiting for memory. The processor sees for itself
  // where a longer run of channels leads.
  SP_INLINE void prefetch(const Row& row) const {
    constexpr int kLines = sizeof(T) / 2 + 1;  // that 32 channels can touch
    constexpr int32_t kLine = kCacheLine / sizeof(T);
    const int64_t origin = origin_of(row);
    const int32_t last = problem_.channels - 1;
    for (int32_t sample = row.samples.begin; sample < row.samples.end; ++sample) {
      if (!tile_.is_inside(sample)) continue;
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; ++tap) {
        const T* const from = value_ + origin + tile_.offset(tap, sample);
#pragma GCC unroll 3
        for (int line = 0; line < kLines; ++line) {
          __builtin_prefetch(from + min(line * kLine, last));
        }
      }
    }
  }

  // The last vector may overlap the one before it, and gives the same bits there.
  SP_INLINE void sum_whole_vectors(const Row& row, T* to) {
    for (int32_t left = problem_.channels; left > 0; left -= kMaxVectors * kLanes) {
      const int32_t width = clamp(left, kLanes, kMaxVectors * kLanes);
      const int32_t first = problem_.channels - max(left, kLanes);
      with_constant<kMaxVectors>(ceil_div(width, kLanes), [&](auto count) SP_INLINE_LAMBDA {
        constexpr int kCount = decltype(count)::value;
        const auto place = [&](int index) {
          return index + 1 < kCount ? index * kLanes : width - kLanes;
        };
        Floats sums[kCount] = {};
        add_samples(row, first, sums,
                    [&](const T* tap, int index) { return load<Floats>(tap + place(index)); });
#pragma GCC unroll 4
        for (int index = 0; index < kCount; ++index) {
          store(to + first + place(index), checked(sums[index]));
        }
      });
    }
  }

  // The spare lanes read on into the next head, as far as the tensor goes.
  void sum_part_of_vector(const Row& row, T* to) {
    const T* const end = value_ + problem_.images * image_elements_;
    Floats sums[1] = {};
    add_samples(row, 0, sums,
                [&](const T* tap, int) { return load_within<Floats>(tap, end - tap); });
    store_first(to, problem_.channels, checked(keep_first(problem_.channels, sums[0])));
  }

  template <int kCount, class Read>
  SP_INLINE void add_samples(const Row& row, int32_t channel, Floats (&sums)[kCount],
                             Read read) const {
    const int64_t first = origin_of(row) + channel;
    for (int32_t sample = row.samples.begin; sample < row.samples.end; ++sample) {
      if (!tile_.is_inside(sample)) continue;
      const T* const origin = value_ + first;
      Floats terms[kCount];
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; ++tap) {
        const auto weight = broadcast<Floats>(tile_.weight(tap, sample));
#pragma GCC unroll 4
        for (int index = 0; index < kCount; ++index) {
          const Floats values = read(origin + tile_.offset(tap, sample), index);
          terms[index] = tap == 0 ? weight * values : multiply_add(weight, values, terms[index]);
        }
      }
#pragma GCC unroll 4
      for (int index = 0; index < kCount; ++index) sums[index] += terms[index];
    }
  }

  // A sum that is not finite becomes NaN.
  SP_INLINE Floats checked(Floats sums) {
    sums += sums * 0;
    faults_ |= (sums != sums) & int32_t{SP_FAULT_VALUE_NOT_FINITE};
    if constexpr (sizeof(T) == 2) {
      faults_ |=
          (Floats(Ints(sums) & INT32_MAX) >= overflow_threshold<T>()) & int32_t{SP_FAULT_OVERFLOW};
    }
    return sums;
  }

  const DeformableAttention& problem_;
  const Tile& tile_;
  const T* value_;
  T* output_;
  int64_t rows_per_image_;
  int64_t image_elements_;
  Ints faults_ = {};  // of each lane
};

template <class T>
uint32_t attend(const DeformableAttention& problem, const Launch& launch, Tile& tile, Range rows) {
  RowSummer<T> summer(problem, launch, tile);
  uint32_t faults = tile.read_levels(launch);
  for (int64_t row = rows.begin; row < rows.end; row += tile.max_rows()) {
    const Range part = {row, min(row + tile.max_rows(), rows.end)};
    faults |= tile.find_taps(launch, part);
    summer.sum_rows(part);
  }
  return faults | summer.faults();
}

}  // namespace

int64_t workspace_bytes(const DeformableAttention&, int32_t) { return 0; }

DeviceError run(const DeformableAttention& problem, const Launch& launch) {
  const int64_t work = problem.rows * problem.channels * problem.samples;
  const int32_t tasks = task_count(launch.threads, problem.rows, work);
  run_tasks<Tile>(problem, launch, nullptr, tasks, [&](Tile& tile, int32_t task) {
    const Range rows = split_range(problem.rows, task, tasks);
    report_faults(launch.fault_word,
                  with_type<float, Half, BFloat16>(problem.type, [&](auto element) {
                    return attend<decltype(element)>(problem, launch, tile, rows);
                  }));
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
