// The norms. A row is read once, into a float32 copy that stays in the cache. One loop writes a row
// out and reads the next in its place, so that loads and stores reach memory together. Elements are
// searched for faults only in the rare rows whose moments do not rule them out.
#include "core/kernels.hpp"
#include "cpu/tasks.hpp"
#include "ops/skip_layer_norm/cpu_float64.hpp"
#include "ops/skip_layer_norm/cpu_output.hpp"
#include "ops/skip_layer_norm/cpu_row_sum.hpp"
#include "ops/skip_layer_norm/cpu_weights.hpp"
#include "ops/skip_layer_norm/problem.hpp"

namespace sp::SP_TARGET {
namespace {

// The rounding of a float32 sum grows with its length.
constexpr int64_t kLongestFloat32Row = 256 * int64_t{kSums};

// A size that is stored as a finite number, with room for the errors of any estimate of it.
template <class T>
constexpr float kSafeSize = min(overflow_threshold<T>(), FLT_MAX) / 2;

bool bypasses_cache(const SkipLayerNorm& problem) {
  return problem.row_pitch == problem.hidden &&
         exceeds_cache(problem.type, problem.rows * problem.hidden * (problem.has_sum ? 4 : 3));
}

// (value - mean) * factor normalises the kept row.
struct Scaling {
  float mean;
  float factor;
};

class Normalizer {
 public:
  Normalizer(const SkipLayerNorm& problem, Arena& arena)
      : problem_(problem),
        row_(arena.take<float>(problem.hidden)),
        gamma_(problem.hidden, arena),
        beta_(problem.hidden, arena),
        bias_(problem.hidden, arena),
        output_writer_(kLargestBlockBytes, bypasses_cache(problem), arena),
        sum_writer_(kLargestBlockBytes, problem.has_sum && bypasses_cache(problem), arena),
        float64_row_(problem, arena) {}

  void read_weights(const Launch& launch) {
    gamma_.read(problem_.weight_type, launch.weights[0]);
    beta_.read(problem_.weight_type, problem_.beta(launch.weights));
    bias_.read(problem_.weight_type, problem_.bias(launch.weights));
    // No value lies more than sqrt(hidden) deviations from the mean.
    largest_result_ =
        sqrtf(static_cast<float>(problem_.hidden)) * gamma_.largest() + beta_.largest();
  }

  // Returns the fault bits.
  template <class T, bool kIsRms>
  __attribute__((noinline)) uint32_t normalize(const Launch& launch, Range rows) {
    const SkipLayerNorm problem = problem_;  // a copy, which no store can change
    const int64_t first = rows.begin * problem.row_pitch;
    const int64_t elements = (rows.end - rows.begin) * problem.row_pitch;
    const bool has_sum = sizeof(T) > 1 && problem.has_sum;
    RowOutput<T> output(static_cast<T*>(launch.outputs[0]) + first, elements, output_writer_);
    RowOutput<T> sum(has_sum ? static_cast<T*>(launch.outputs[1]) + first : nullptr,
                     has_sum ? elements : 0, sum_writer_);
    const T* input = static_cast<const T*>(launch.inputs[0]) + first;
    const T* skip = static_cast<const T*>(launch.inputs[1]) + first;
    int64_t unread = elements;
    float* const row = row_;
    Scaling scaling = {};

    const auto write = [&, gamma = gamma_.data(),
                        beta = beta_.data()](auto block) SP_INLINE_LAMBDA {
      Floats values[block.kVectors];
      if constexpr (kIsRms) {
        block.for_each([&](int index, int64_t at) SP_INLINE_LAMBDA {
          values[index] = load<Floats>(row + at) * scaling.factor * load<Floats>(gamma + at);
        });
      } else {
        block.for_each([&](int index, int64_t at) SP_INLINE_LAMBDA {
          const Floats normal = (load<Floats>(row + at) - scaling.mean) * scaling.factor;
          values[index] = multiply_add(normal, load<Floats>(gamma + at), load<Floats>(beta + at));
          if (sizeof(T) == 1) values[index] *= problem.inverse_output_scale;
        });
      }
      output.append(block, values);
    };

    // Keeps the row, and sums it, or for an RMS norm its squares.
    const auto read = [&, bias = bias_.data()](auto block) SP_INLINE_LAMBDA {
      block.prefetch(input + block.start);
      block.prefetch(skip + block.start);
      Floats values[block.kVectors];
      block.for_each([&](int index, int64_t at) SP_INLINE_LAMBDA {
        const int64_t readable = block.kVectors == 1 ? unread - at : kLanes;
        const Floats x = load_within<Floats>(input + at, readable);
        const Floats y = load_within<Floats>(skip + at, readable);
        const Floats skip_scale = broadcast<Floats>(problem.skip_scale);
        values[index] = block.inside_row(
            sizeof(T) == 1 ? multiply_add(y, skip_scale, x * problem.input_scale) : x + y);
      });
      if (problem.has_bias) {
        block.for_each([&](int index, int64_t at)
                           SP_INLINE_LAMBDA { values[index] += load<Floats>(bias + at); });
      }
      block.for_each([&](int index, int64_t at)
                         SP_INLINE_LAMBDA { store(row + at, values[index]); });
      if constexpr (kIsRms) {
        block.for_each([&](int index, int64_t) SP_INLINE_LAMBDA {
          block.sums[index] = multiply_add(values[index], values[index], block.sums[index]);
        });
      } else {
        block.for_each([&](int index, int64_t)
                           SP_INLINE_LAMBDA { block.sums[index] += values[index]; });
      }
      if (has_sum) sum.append(block, values);
    };

    for (bool has_kept_row = false;; has_kept_row = true) {
      const float total = sum_row(problem.hidden, [&](auto block) SP_INLINE_LAMBDA {
        if (has_kept_row) write(block);
        if (unread > 0) read(block);
      });
      if (sizeof(T) == 1 && has_kept_row) output.pad(problem.row_pitch - problem.hidden);
      if (unread == 0) break;
      scaling = scaling_of_row(total, input, skip);
      input += problem.row_pitch;
      skip += problem.row_pitch;
      unread -= problem.row_pitch;
    }
    output.close();
    sum.close();
    return faults_;
  }

 private:
  SP_INLINE Moments<float> moments_of_row(float total) const {
    const float* const row = row_;
    const auto count = static_cast<float>(problem_.hidden);
    if (problem_.is_rms) return {0, total / count};
    const float mean = total / count;
    const float squares = sum_row(problem_.hidden, [=](auto block) SP_INLINE_LAMBDA {
      block.for_each([&](int index, int64_t at) SP_INLINE_LAMBDA {
        const Floats deviation = block.inside_row(load<Floats>(row + at) - mean);
        block.sums[index] = multiply_add(deviation, deviation, block.sums[index]);
      });
    });
    return {mean, squares / count};
  }

  template <class T>
  SP_INLINE Scaling scaling_of_row(float total, const T* input, const T* skip) {
    const Moments<float> moments = moments_of_row(total);
    const bool is_accurate =
        problem_.hidden <= kLongestFloat32Row && problem_.is_accurate<T>(moments, bias_.largest());
    if (problem_.has_sum) {
      const float squares = moments.variance * static_cast<float>(problem_.hidden);
      if (!(fabsf(moments.mean) + sqrtf(squares) < kSafeSize<T>)) search_sums(input, skip);
    }
    Scaling scaling = {0, 1};
    if (is_accurate) {
      scaling = {moments.mean, problem_.inverse_deviation(moments.variance)};
    } else {
      float64_row_.normalize(input, skip, bias_.data(), bias_.largest(), row_);
      if (!is_finite(row_[0])) faults_ |= SP_FAULT_VALUE_NOT_FINITE;
    }
    if (!(largest_result_ < kSafeSize<T>)) search_results<T>(scaling);
    return scaling;
  }

  template <class T>
  __attribute__((noinline)) void search_sums(const T* input, const T* skip) {
    for (int64_t at = 0; at < problem_.hidden; at += kLanes) {
      const Floats x = load_within<Floats>(input + at, problem_.hidden - at);
      const Floats y = load_within<Floats>(skip + at, problem_.hidden - at);
      for (int lane = 0; lane < kLanes; ++lane) {
        faults_ |= fault_of<T>(row_[at + lane], x[lane], y[lane], bias_.data()[at + lane]);
      }
    }
  }

  template <class T>
  __attribute__((noinline)) void search_results(Scaling scaling) {
    for (int64_t at = 0; at < problem_.hidden; ++at) {
      const float normal = (row_[at] - scaling.mean) * scaling.factor;
      const float gamma = gamma_.data()[at];
      const float beta = beta_.data()[at];
      faults_ |= fault_of<T>(fmaf(normal, gamma, beta), normal, gamma, beta);
    }
  }

  const SkipLayerNorm& problem_;
  float* row_;  // the arena rounds this up to whole vectors
  WeightRow gamma_;
  WeightRow beta_;
  WeightRow bias_;
  float largest_result_ = 0;
  uint32_t faults_ = 0;
  StreamingWriter output_writer_;
  StreamingWriter sum_writer_;
  Float64Row float64_row_;
};

int32_t tasks_for(const SkipLayerNorm& problem, int32_t threads) {
  return task_count(threads, problem.rows, problem.rows * problem.hidden);
}

}  // namespace

int64_t workspace_bytes(const SkipLayerNorm& problem, int32_t threads) {
  return tasks_for(problem, threads) * scratch_bytes<Normalizer>(problem);
}

DeviceError run(const SkipLayerNorm& problem, const Launch& launch) {
  const int32_t tasks = tasks_for(problem, launch.threads);
  run_tasks<Normalizer>(problem, launch, launch.workspace, tasks, [&](auto& worker, int32_t task) {
    worker.read_weights(launch);
    const Range rows = split_range(problem.rows, task, tasks);
    const uint32_t faults =
        with_type<int8_t, float, Half, BFloat16>(problem.type, [&](auto element) {
          using T = decltype(element);
          if constexpr (sizeof(T) > 1) {
            if (problem.is_rms) return worker.template normalize<T, true>(launch, rows);
          }
          return worker.template normalize<T, false>(launch, rows);
        });
    report_faults(launch.fault_word, faults);
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
