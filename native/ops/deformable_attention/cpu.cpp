// Deformable attention, a tile of rows at a time. The lanes first hold the tile's samples, to find
// their taps, and then a row's channels, to sum them. No lane depends on another, so the bits do
// not depend on the vectors' width.
#include "core/kernels.hpp"
#include "cpu/specialize.hpp"
#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"
#include "ops/deformable_attention/cpu_tile.hpp"

namespace sp::SP_TARGET {
namespace {

constexpr int kMaxVectors = 4;  // of channels that are summed side by side

// What a sample outside its level reads, so that the loop needs no branch.
template <class T>
constexpr T kZeros[kMaxVectors * kLanes + 1] = {};

template <class T>
class RowSummer {
 public:
  RowSummer(const DeformableAttention& problem, const Launch& launch, const Tile& tile)
      : problem_(problem),
        tile_(tile),
        value_(static_cast<const T*>(launch.inputs[DeformableAttention::kValue])),
        output_(static_cast<T*>(launch.outputs[0])),
        image_elements_(int64_t{problem.positions} * problem.position_stride) {}

  // The tile holds the samples of these rows.
  void sum_rows(Range rows) {
    const int32_t channels = problem_.channels;
    const int64_t rows_per_image = int64_t{problem_.queries} * problem_.heads;
    int64_t image = rows.begin / rows_per_image;
    int64_t head = rows.begin % problem_.heads;
    Span samples = {0, problem_.samples};
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      // With no positions the value may be null, and every sample is outside.
      const T* from =
          image_elements_ == 0 ? value_ : value_ + image * image_elements_ + head * channels;
      if (channels < kLanes) {
        sum_part_of_vector(from, samples, output_ + row * channels);
      } else {
        sum_whole_vectors(from, samples, output_ + row * channels);
      }
      samples = {samples.end, samples.end + problem_.samples};
      head = head + 1 == problem_.heads ? 0 : head + 1;
      image += row + 1 == (image + 1) * rows_per_image;
    }
  }

  bool were_sums_finite() const { return sum_of_lanes(nan_unless_finite_) == 0; }

 private:
  // The last vector may overlap the one before it, and gives the same bits there.
  SP_INLINE void sum_whole_vectors(const T* from, Span samples, T* to) {
    for (int32_t left = problem_.channels; left > 0; left -= kMaxVectors * kLanes) {
      const int32_t width = clamp(left, kLanes, kMaxVectors * kLanes);
      const int32_t first = problem_.channels - max(left, kLanes);
      with_constant<kMaxVectors>(ceil_div(width, kLanes), [&](auto count) SP_INLINE_LAMBDA {
        constexpr int kCount = decltype(count)::value;
        const auto place = [&](int index) {
          return index + 1 < kCount ? index * kLanes : width - kLanes;
        };
        Floats sums[kCount] = {};
        add_samples(from, first, samples, sums, [&](const T* tap, int index, bool) {
          return load<Floats>(tap + place(index));
        });
#pragma GCC unroll 4
        for (int index = 0; index < kCount; ++index) {
          store(to + first + place(index), checked(sums[index]));
        }
      });
    }
  }

  // The spare lanes read on into the next head, as far as the tensor goes.
  void sum_part_of_vector(const T* from, Span samples, T* to) {
    const T* const end = value_ + problem_.images * image_elements_;
    Floats sums[1] = {};
    add_samples(from, 0, samples, sums, [&](const T* tap, int, bool is_inside) {
      return load_within<Floats>(tap, is_inside ? end - tap : kLanes);
    });
    store_first(to, problem_.channels, checked(keep_first(problem_.channels, sums[0])));
  }

  template <int kCount, class Read>
  SP_INLINE void add_samples(const T* from, int32_t channel, Span samples, Floats (&sums)[kCount],
                             Read read) const {
    for (int32_t sample = samples.begin; sample < samples.end; ++sample) {
      const bool is_inside = tile_.offsets[0][sample] != kOutside;
      const T* const origin = is_inside ? from + channel : kZeros<T> - kOutside;
      Floats terms[kCount];
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; ++tap) {
        const auto weight = broadcast<Floats>(tile_.weights[tap][sample]);
#pragma GCC unroll 4
        for (int index = 0; index < kCount; ++index) {
          const Floats values = read(origin + tile_.offsets[tap][sample], index, is_inside);
          terms[index] = tap == 0 ? weight * values : multiply_add(weight, values, terms[index]);
        }
      }
#pragma GCC unroll 4
      for (int index = 0; index < kCount; ++index) sums[index] += terms[index];
    }
  }

  // A sum that is not finite becomes NaN.
  SP_INLINE Floats checked(Floats sums) {
    nan_unless_finite_ += sums * 0;
    return sums + sums * 0;
  }

  const DeformableAttention& problem_;
  const Tile& tile_;
  const T* value_;
  T* output_;
  int64_t image_elements_;
  Floats nan_unless_finite_ = {};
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
  return summer.were_sums_finite() ? faults : faults | SP_FAULT_VALUE_NOT_FINITE;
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
