// Skip-layer-norm. A team of threads reads a row once into registers, and takes its mean and its
// centred variance from there. A row is read again only if it is too long, or needs float64.
#include "ops/skip_layer_norm/cuda_row.cuh"

namespace sp::cuda {
namespace {

constexpr int kBlockThreads = 128;  // when teams are within a warp; a larger team is a block
// The rounding of a float32 sum grows with its length.
constexpr int32_t kLongestFloat32Row = 128 * kLargestTeam;
template <int N>
constexpr int kValuesPerThread = N == 1 ? 8 : 16;

// Writes the row and returns true, unless float32 sums were not accurate. `largest_bias` is this
// thread's, once for_each has run.
template <int N, class T, class W, class ForEach>
SP_DEVICE bool normalise(const Row<T, W>& row, Team team, const float& largest_bias,
                         ForEach for_each) {
  const SkipLayerNorm& problem = row.problem();
  const Moments<float> moments = row.moments(team, for_each);
  const bool is_doubtful = !problem.is_accurate<T>(moments, largest_bias);
  if (problem.has_bias ? team.any(is_doubtful) : is_doubtful) return false;
  row.template write<N>(moments.mean, problem.inverse_deviation(moments.variance), for_each);
  return true;
}

template <int N, class T, class W>
SP_DEVICE bool normalise_in_registers(const Row<T, W>& row, Team team, int32_t length) {
  constexpr int kPacks = kValuesPerThread<N> / N;
  const auto for_each_pack = [&](auto visit) {
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      const int32_t at = (pack * team.size + team.member()) * N;
      if (at < length) visit(pack, at);
    }
  };
  // All loads are in flight before the first is used.
  Terms<T, N> terms[kPacks];
  for_each_pack([&](int pack, int32_t at) { terms[pack] = row.template fetch<N>(at); });
  Floats<N> sums[kPacks];
  float largest_bias = 0;
  for_each_pack(
      [&](int pack, int32_t at) { sums[pack] = row.sums(terms[pack], at, largest_bias); });
  return normalise<N>(row, team, largest_bias, [&](auto visit) {
    for_each_pack([&](int pack, int32_t at) { visit(at, sums[pack]); });
  });
}

template <int N, class T, class W>
SP_DEVICE bool normalise_from_memory(const Row<T, W>& row, Team team, int32_t length) {
  if (row.problem().hidden > kLongestFloat32Row) return false;
  float largest_bias = 0;
  return normalise<N>(row, team, largest_bias, [&](auto visit) {
    const int32_t first = team.member() * N;
    const int32_t step = team.size * N;
    for (int64_t at = first; at < length; at += step) {
      visit(at, row.sums(row.template fetch<N>(at), at, largest_bias));
    }
  });
}

template <class T, class W>
SP_DEVICE void normalise_in_float64(const Row<T, W>& row, Team team, int32_t length) {
  const SkipLayerNorm& problem = row.problem();
  const double first = row.addends(0).sum();
  bool is_exact = false;
  float largest_bias = 0;
  const auto for_each = [&](auto visit) {
#pragma unroll 1
    for (int64_t at = team.member(); at < length; at += team.size) {
      const Addends value = row.addends(at);
      largest_bias = fmaxf(largest_bias, fabsf(static_cast<float>(value.bias)));
      visit(at, is_exact ? exact_difference(value, row.addends(0)) : value.sum() - first);
    }
  };
  Moments<double> moments;
  bool is_needed_again = false;  // by any team of the warp
#pragma unroll 1
  do {
    double sum = 0;
    for_each([&](int64_t, double value) { sum += value; });
    const double mean = team.sum(sum, 0) / static_cast<double>(problem.hidden);
    double squares = 0;
    for_each([&](int64_t, double value) { squares += (value - mean) * (value - mean); });
    moments = {mean, team.sum(squares, 1) / static_cast<double>(problem.hidden)};
    if (is_needed_again) break;
    is_exact = team.any(length > 0 && SkipLayerNorm::needs_exact_differences(moments.variance,
                                                                             first, largest_bias));
    is_needed_again = __ballot_sync(kWholeWarp, is_exact) != 0;
  } while (is_needed_again);
  const double factor = problem.inverse_deviation(moments.variance);
  row.template write<1>(0, 1, [&](auto visit) {
    for_each([&](int64_t at, double value) {
      visit(at, Floats<1>{{static_cast<float>((value - moments.mean) * factor)}});
    });
  });
}

// A team with nothing to do is given a length of zero, since its warp's shuffles still need it.
template <class T, class W, int N, bool kHoldsRow>
__global__ void __launch_bounds__(kLargestTeam, (kHoldsRow ? N > 1 : sizeof(T) > 1) ? 2 : 1)
    skip_layer_norm(int64_t first_block, SkipLayerNorm problem, Operands<T, W> operands,
                    Team team) {
  const bool has_row = team.number(first_block) < problem.rows;
  const auto length = static_cast<int32_t>(has_row ? problem.hidden : 0);
  const Row<T, W> row(problem, operands, has_row ? team.number(first_block) : 0);
  const bool is_written = kHoldsRow ? normalise_in_registers<N>(row, team, length)
                                    : normalise_from_memory<N>(row, team, length);
  if (__ballot_sync(kWholeWarp, has_row && !is_written) != 0) {
    normalise_in_float64(row, team, is_written ? 0 : length);
  }
  if (sizeof(T) == 1 && has_row) row.write_padding(team);  // only int8 has padded formats
}

int32_t team_size(int64_t needed) {
  if (needed > kWarpSize) {
    return static_cast<int32_t>(min<int64_t>(round_up<int64_t>(needed, kWarpSize), kLargestTeam));
  }
  int32_t team = 1;
  while (team < needed) team *= 2;
  return team;
}

template <class T, class W, int N>
DeviceError start_teams(const SkipLayerNorm& problem, const Launch& launch) {
  const Operands<T, W> operands{
      static_cast<const T*>(launch.inputs[0]),  static_cast<const T*>(launch.inputs[1]),
      static_cast<const W*>(launch.weights[0]), static_cast<const W*>(launch.weights[1]),
      static_cast<const W*>(launch.weights[2]), static_cast<T*>(launch.outputs[0]),
      1 / static_cast<float>(problem.hidden)};
  const int32_t team = team_size(ceil_div<int64_t>(problem.hidden, kValuesPerThread<N>));
  return start(problem.hidden <= team * kValuesPerThread<N> ? skip_layer_norm<T, W, N, true>
                                                            : skip_layer_norm<T, W, N, false>,
               grid_of_threads(problem.rows * team, team > kWarpSize ? team : kBlockThreads),
               launch, problem, operands, Team{team});
}

template <class T>
bool has_wide_rows(const SkipLayerNorm& problem, const Launch& launch) {
  const void* const pointers[] = {launch.inputs[0],  launch.inputs[1],  launch.weights[0],
                                  launch.weights[1], launch.weights[2], launch.outputs[0]};
  for (const void* pointer : pointers) {
    if (!is_aligned(pointer, kWideBytes)) return false;
  }
  return problem.hidden % kWide<T> == 0;
}

}  // namespace

int64_t workspace_bytes(const SkipLayerNorm&, int32_t) { return 0; }

DeviceError run(const SkipLayerNorm& problem, const Launch& launch) {
  return with_type<float, __half, int8_t>(problem.type, [&](auto element) {
    return with_type<float, __half>(problem.weight_type, [&](auto weight) {
      using T = decltype(element);
      using W = decltype(weight);
      return has_wide_rows<T>(problem, launch) ? start_teams<T, W, kWide<T>>(problem, launch)
                                               : start_teams<T, W, 1>(problem, launch);
    });
  });
}

}  // namespace sp::cuda
