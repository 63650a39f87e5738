// The rare rows that float32 cannot normalise accurately.
#pragma once

#include <cstdint>

#include "cpu/tasks.hpp"
#include "cpu/vector.hpp"
#include "ops/skip_layer_norm/problem.hpp"

namespace sp::SP_TARGET {

class Float64Row {
 public:
  Float64Row(const SkipLayerNorm& problem, Arena& arena)
      : problem_(problem),
        differences_(arena.take<double>(round_up<int64_t>(problem.hidden, kLanes))) {}

  // Writes (value - mean) / deviation to `normal`.
  template <class T>
  __attribute__((noinline)) void normalize(const T* input, const T* skip, const float* bias,
                                           float largest_bias, float* normal) const {
    const Addends first = problem_.is_rms ? Addends{}
                                          : problem_.addends(gather<Floats>(input, 1)[0],
                                                             gather<Floats>(skip, 1)[0], *bias);
    read(input, skip, bias, [origin = first.sum()](Addends value) { return value.sum() - origin; });
    Moments<double> row = moments();
    if (SkipLayerNorm::needs_exact_differences(row.variance, first.sum(), largest_bias)) {
      read(input, skip, bias, [first](Addends value) { return exact_difference(value, first); });
      row = moments();
    }
    const double factor = problem_.inverse_deviation(row.variance);
    for (int64_t at = 0; at < problem_.hidden; ++at) {
      normal[at] = static_cast<float>((differences_[at] - row.mean) * factor);
    }
  }

 private:
  static constexpr int kChains = 8;  // on every instruction set

  template <class T, class Difference>
  void read(const T* input, const T* skip, const float* bias, Difference difference) const {
    for (int64_t at = 0, remaining = problem_.hidden; remaining > 0;
         at += kLanes, remaining -= kLanes) {
      const Floats x = load_within<Floats>(input + at, remaining);
      const Floats y = load_within<Floats>(skip + at, remaining);
      for (int lane = 0; lane < kLanes; ++lane) {
        differences_[at + lane] = difference(problem_.addends(x[lane], y[lane], bias[at + lane]));
      }
    }
  }

  Moments<double> moments() const {
    const double mean = problem_.is_rms ? 0 : average([](double value) { return value; });
    return {mean, average([mean](double value) { return (value - mean) * (value - mean); })};
  }

  template <class Term>
  double average(Term term) const {
    double sums[kChains] = {};
    int64_t at = 0;
    for (; at + kChains <= problem_.hidden; at += kChains) {
      for (int chain = 0; chain < kChains; ++chain) sums[chain] += term(differences_[at + chain]);
    }
    double total = 0;
    for (; at < problem_.hidden; ++at) total += term(differences_[at]);
    for (const double sum : sums) total += sum;
    return total / static_cast<double>(problem_.hidden);
  }

  const SkipLayerNorm& problem_;
  double* differences_;
};

}  // namespace sp::SP_TARGET
