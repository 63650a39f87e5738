// Skip-layer-norm. A row is read once, into a float32 copy that stays in the cache. One loop writes
// a row out and reads the next in its place, so that loads and stores reach memory together.
#include "core/kernels.hpp"
#include "cpu/tasks.hpp"
#include "ops/skip_layer_norm/cpu_float64.hpp"
#include "ops/skip_layer_norm/cpu_row_sum.hpp"
#include "ops/skip_layer_norm/problem.hpp"

namespace sp::SP_TARGET {
namespace {

// The rounding of a float32 sum grows with its length.
constexpr int64_t kLongestFloat32Row = 256 * int64_t{kSums};

// A constant stands for a whole vector already.
template <class Remaining>
SP_INLINE int64_t extend(Remaining remaining, int64_t slack) {
  return std::is_integral_v<Remaining> ? remaining + slack : remaining;
}

class Normalizer {
 public:
  Normalizer(const SkipLayerNorm& problem, Arena& arena)
      : problem_(problem),
        row_(arena.take<float>(problem.hidden)),
        gamma_(arena.take<float>(problem.hidden)),
        beta_(arena.take<float>(problem.hidden)),
        bias_(arena.take<float>(problem.hidden)),
        float64_row_(problem, arena) {}

  template <class Weight>
  void read_weights(const Launch& launch) {
    const auto* gamma = static_cast<const Weight*>(launch.weights[0]);
    const auto* beta = static_cast<const Weight*>(launch.weights[1]);
    const auto* bias = static_cast<const Weight*>(launch.weights[2]);
    Ints sizes = {};  // of the biases; their bits are in the same order
    for (int64_t at = 0, remaining = problem_.hidden; remaining > 0;
         at += kLanes, remaining -= kLanes) {
      store(gamma_ + at, load_within<Floats>(gamma + at, remaining));
      store(beta_ + at, load_within<Floats>(beta + at, remaining));
      const Floats biases =
          problem_.has_bias ? load_within<Floats>(bias + at, remaining) : Floats{};
      store(bias_ + at, biases);
      sizes = maximum(sizes, Ints(biases) & INT32_MAX);
    }
    int32_t largest = 0;
    for (int lane = 0; lane < kLanes; ++lane) largest = max(largest, sizes[lane]);
    largest_bias_ = bit_cast<float>(largest);
  }

  template <class T, bool kHasBias>
  __attribute__((noinline)) void normalize(const Launch& launch, Range rows) {
    const int64_t pitch = problem_.row_pitch;
    const T* input = static_cast<const T*>(launch.inputs[0]) + rows.begin * pitch;
    const T* skip = static_cast<const T*>(launch.inputs[1]) + rows.begin * pitch;
    T* output = static_cast<T*>(launch.outputs[0]) + rows.begin * pitch;
    // A row's last vector may run into the task's later rows, which spares a partial access.
    const auto slack = [&](int64_t row) { return (rows.end - row - 1) * pitch; };
    float sum = sum_row(problem_.hidden, reader<kHasBias>(input, skip, slack(rows.begin)));
    for (int64_t row = rows.begin; row < rows.end; ++row, output += pitch) {
      const auto write = writer(scaling_of_row(sum, input, skip), output, slack(row));
      if (row + 1 == rows.end) {
        sum_row(problem_.hidden, write);
      } else {
        const auto read = reader<kHasBias>(input += pitch, skip += pitch, slack(row + 1));
        sum = sum_row(problem_.hidden,
                      [=](int64_t at, auto remaining, Floats& part) SP_INLINE_LAMBDA {
                        write(at, remaining, part);
                        read(at, remaining, part);
                      });
      }
      for (int64_t index = problem_.hidden; index < pitch; ++index) output[index] = T{};
    }
  }

 private:
  // (value - mean) * factor normalises the kept row.
  struct Scaling {
    float mean;
    float factor;
  };

  // A step for sum_row() that adds up a row's terms, keeps the result, and sums it.
  template <bool kHasBias, class T>
  SP_INLINE auto reader(const T* input, const T* skip, int64_t slack) const {
    return [=, row = row_, bias = bias_, input_scale = problem_.input_scale,
            skip_scale = broadcast<Floats>(problem_.skip_scale)](int64_t at, auto remaining,
                                                                 Floats& sum) SP_INLINE_LAMBDA {
      const Floats x = load_within<Floats>(input + at, extend(remaining, slack));
      const Floats y = load_within<Floats>(skip + at, extend(remaining, slack));
      Floats value =
          std::is_same_v<T, int8_t> ? multiply_add(y, skip_scale, x * input_scale) : x + y;
      if (kHasBias) value += load<Floats>(bias + at);
      store(row + at, value);
      sum += keep_first(remaining, value);
    };
  }

  SP_INLINE Moments<float> moments_of_row(float sum) const {
    const float* const row = row_;
    const auto count = static_cast<float>(problem_.hidden);
    const float mean = sum / count;
    const float squares =
        sum_row(problem_.hidden, [=](int64_t at, auto remaining, Floats& part) SP_INLINE_LAMBDA {
          const Floats deviation = keep_first(remaining, load<Floats>(row + at) - mean);
          part = multiply_add(deviation, deviation, part);
        });
    return {mean, squares / count};
  }

  template <class T>
  SP_INLINE Scaling scaling_of_row(float sum, const T* input, const T* skip) const {
    const Moments<float> moments = moments_of_row(sum);
    if (problem_.hidden <= kLongestFloat32Row && problem_.is_accurate<T>(moments, largest_bias_)) {
      return {moments.mean, problem_.inverse_deviation(moments.variance)};
    }
    float64_row_.normalize(input, skip, bias_, largest_bias_, row_);
    return {0, 1};
  }

  // A step for sum_row() that normalises the kept row.
  template <class T>
  SP_INLINE auto writer(Scaling scaling, T* output, int64_t slack) const {
    return [=, row = row_, gamma = gamma_, beta = beta_, mean = scaling.mean,
            factor = scaling.factor, output_scale = problem_.inverse_output_scale](
               int64_t at, auto remaining, Floats&) SP_INLINE_LAMBDA {
      const Floats normal = (load<Floats>(row + at) - mean) * factor;
      const Floats value = multiply_add(normal, load<Floats>(gamma + at), load<Floats>(beta + at));
      store_within(output + at, extend(remaining, slack),
                   std::is_same_v<T, int8_t> ? value * output_scale : value);
    };
  }

  const SkipLayerNorm& problem_;
  float* row_;  // the arena rounds each of these up to whole vectors
  float* gamma_;
  float* beta_;
  float* bias_;
  float largest_bias_ = 0;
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
    with_type<float, Half>(problem.weight_type, [&](auto weight) {
      worker.template read_weights<decltype(weight)>(launch);
    });
    with_type<int8_t, float, Half>(problem.type, [&](auto element) {
      with_constant<1, 0>(problem.has_bias, [&](auto has_bias) {
        worker.template normalize<decltype(element), has_bias>(
            launch, split_range(problem.rows, task, tasks));
      });
    });
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
