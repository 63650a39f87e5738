// Skip-layer-norm: each row is read once, into a float32 copy that stays in the cache.
#include "core/kernels.hpp"
#include "cpu/specialize.hpp"
#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"
#include "skip_layer_norm/problem.hpp"

namespace sp::SP_TARGET {
namespace {

// Element i of a row is added to partial sum i mod kSums, whatever the width of a vector.
constexpr int kSums = 32;
constexpr int kSumVectors = kSums / kLanes;

SP_INLINE float total(Floats (&sums)[kSumVectors]) {
  for (int half = kSumVectors / 2; half > 0; half /= 2) {
    for (int index = 0; index < half; ++index) sums[index] += sums[index + half];
  }
  Floats lanes = sums[0];
  for (int half = kLanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
  }
  return lanes[0];
}

// Calls step(position, room, sum) for each vector of a row, and totals the sums. `room` is the
// number of lanes inside the row, and a constant in all but the last vector.
template <class Step>
SP_INLINE float sweep(int64_t length, Step step) {
  Floats sums[kSumVectors] = {};
  int64_t start = 0;
  for (; start + kSums <= length; start += kSums) {
#pragma GCC unroll 8
    for (int index = 0; index < kSumVectors; ++index) {
      step(start + index * kLanes, Constant<kLanes>{}, sums[index]);
    }
  }
#pragma GCC unroll 8
  for (int index = 0; index < kSumVectors; ++index) {
    const int64_t position = start + index * kLanes;
    if (position < length) step(position, length - position, sums[index]);
  }
  return total(sums);
}

template <class T>
SP_INLINE Floats broadcast_first(const T* row) {
  if constexpr (std::is_same_v<T, Half>) {
    return broadcast<Floats>(to_float(*row));
  } else {
    return broadcast<Floats>(*row);
  }
}

class Normalizer {
 public:
  Normalizer(const SkipLayerNorm& problem, Arena& arena)
      : problem_(problem),
        vectors_(ceil_div<int64_t>(problem.hidden, kLanes)),
        row_(arena.take<Floats>(vectors_)),
        gamma_(arena.take<Floats>(vectors_)),
        beta_(arena.take<Floats>(vectors_)),
        bias_(arena.take<Floats>(vectors_)) {}

  template <class Weight>
  void read_weights(const Launch& launch) {
    const auto* gamma = static_cast<const Weight*>(launch.weights[0]);
    const auto* beta = static_cast<const Weight*>(launch.weights[1]);
    const auto* bias = static_cast<const Weight*>(launch.weights[2]);
    for (int64_t index = 0; index < vectors_; ++index) {
      const int64_t position = index * kLanes;
      const int64_t room = problem_.hidden - position;
      gamma_[index] = load_within<Floats>(gamma + position, room);
      beta_[index] = load_within<Floats>(beta + position, room);
      bias_[index] = problem_.has_bias
                         ? load_within<Floats>(bias + position, room) - broadcast_first(bias)
                         : Floats{};
    }
  }

  template <class T>
  void normalize(const Launch& launch, Range rows) {
    const SkipLayerNorm problem = problem_;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const int64_t offset = row * problem.row_pitch;
      const float sum = add(static_cast<const T*>(launch.inputs[0]) + offset,
                            static_cast<const T*>(launch.inputs[1]) + offset);
      const float mean = sum / static_cast<float>(problem.hidden);
      T* const output = static_cast<T*>(launch.output) + offset;
      write(mean, problem.inverse_deviation(sum_of_squares(mean)), output);
      for (int64_t index = problem.hidden; index < problem.row_pitch; ++index) output[index] = T{};
    }
  }

 private:
  template <class T>
  SP_INLINE float add(const T* input, const T* skip) {
    const Floats first_input = broadcast_first(input);
    const Floats first_skip = broadcast_first(skip);
    const Floats input_scale = broadcast<Floats>(problem_.input_scale);
    const Floats skip_scale = broadcast<Floats>(problem_.skip_scale);
    Floats* const row = row_;
    const Floats* const bias = bias_;
    return sweep(problem_.hidden, [&](uint64_t position, auto room, Floats& sum) SP_INLINE_LAMBDA {
      const Floats x = load_within<Floats>(input + position, room) - first_input;
      const Floats y = load_within<Floats>(skip + position, room) - first_skip;
      Floats value = bias[position / kLanes];
      if constexpr (std::is_same_v<T, int8_t>) {
        value = multiply_add(x, input_scale, multiply_add(y, skip_scale, value));
      } else {
        value += x + y;
      }
      row[position / kLanes] = value;
      sum += keep_first(room, value);
    });
  }

  SP_INLINE float sum_of_squares(float mean) const {
    return sweep(problem_.hidden, [&](uint64_t position, auto room, Floats& sum) SP_INLINE_LAMBDA {
      const Floats deviation = keep_first(room, row_[position / kLanes] - mean);
      sum = multiply_add(deviation, deviation, sum);
    });
  }

  template <class T>
  SP_INLINE void write(float mean, float inverse_deviation, T* output) const {
    const Floats *row = row_, *gamma = gamma_, *beta = beta_;
    const float output_scale = problem_.inverse_output_scale;
    sweep(problem_.hidden, [&](uint64_t position, auto room, Floats&) SP_INLINE_LAMBDA {
      const uint64_t index = position / kLanes;
      Floats value =
          multiply_add((row[index] - mean) * inverse_deviation, gamma[index], beta[index]);
      if constexpr (std::is_same_v<T, int8_t>) value *= output_scale;
      store_within(output + position, room, value);
    });
  }

  const SkipLayerNorm& problem_;
  int64_t vectors_;
  Floats* row_;
  Floats* gamma_;
  Floats* beta_;
  Floats* bias_;  // less its first value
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
    with_float_type(problem.weight_type,
                    [&](auto weight) { worker.template read_weights<decltype(weight)>(launch); });
    with_type(problem.type, [&](auto element) {
      worker.template normalize<decltype(element)>(launch, share(problem.rows, task, tasks));
    });
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
