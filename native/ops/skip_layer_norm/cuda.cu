// The norms. A team of threads reads a row once into registers, and takes its mean and its
// centred variance from there. A row is read again only if it is too long, or needs float64.
#include "ops/skip_layer_norm/cuda_row.cuh"

namespace sp::cuda {
namespace {

// What a launch may choose. A team's size and each thread's values follow from the row alone, so
// no choice changes the order of a sum.
struct Tactic {
  int32_t block_threads;  // when teams are within a warp
  int32_t block_teams;    // when they are larger, as far as kLargestTeam threads allow
  bool holds_row;         // in registers, if it fits; otherwise each pass reads it again
};
constexpr Tactic kTactics[] = {{128, 1, true}, {256, 4, true}, {64, 2, true}, {128, 1, false}};
static_assert(largest_of(kTactics, &Tactic::block_threads) <= kLargestTeam);

// The rounding of a float32 sum grows with its length.
constexpr int32_t kLongestFloat32Row = 128 * kLargestTeam;
template <int N>
constexpr int kValuesPerThread = N == 1 ? 8 : 16;

// Writes the row and returns true, unless float32 sums were not accurate. `largest_bias` is this
// thread's, once for_each has run.
template <int N, class T, class ForEach>
SP_DEVICE bool normalise(Row<T>& row, Team team, const float& largest_bias, ForEach for_each) {
  const SkipLayerNorm& problem = row.problem();
  const Moments<float> moments = row.moments(team, for_each);
  const bool is_doubtful = !problem.is_accurate<T>(moments, largest_bias);
  if (problem.has_bias ? team.any(is_doubtful) : is_doubtful) return false;
  const float scale = problem.inverse_deviation(moments.variance);
  for_each([&](int64_t at, const Floats<N>& sums) {
    row.write_sums(at, sums);
    row.write_results(at, sums, moments.mean, scale);
  });
  return true;
}

template <int N, class T>
SP_DEVICE bool normalise_in_registers(Row<T>& row, Team team, int32_t length) {
  constexpr int kPacks = kValuesPerThread<N> / N;
  const auto for_each_pack = [&](auto visit) {
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      const int32_t at = (pack * team.size() + team.member()) * N;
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

template <int N, class T>
SP_DEVICE bool normalise_from_memory(Row<T>& row, Team team, int32_t length) {
  if (row.problem().hidden > kLongestFloat32Row) return false;
  float largest_bias = 0;
  return normalise<N>(row, team, largest_bias, [&](auto visit) {
    const int32_t first = team.member() * N;
    const int32_t step = team.size() * N;
    for (int64_t at = first; at < length; at += step) {
      visit(at, row.sums(row.template fetch<N>(at), at, largest_bias));
    }
  });
}

template <class T>
SP_DEVICE void normalise_in_float64(Row<T>& row, Team team, int32_t length) {
  const SkipLayerNorm& problem = row.problem();
  const auto origin = [&] { return row.is_rms() ? Addends{} : row.addends(0); };
  const double first = origin().sum();
  bool is_exact = false;
  float largest_bias = 0;
  const auto for_each = [&](auto visit) {
#pragma unroll 1
    for (int64_t at = team.member(); at < length; at += team.size()) {
      const Addends value = row.addends(at);
      largest_bias = fmaxf(largest_bias, fabsf(static_cast<float>(value.bias)));
      visit(at, is_exact ? exact_difference(value, origin()) : value.sum() - first);
    }
  };
  Moments<double> moments;
  bool is_needed_again = false;  // by this team or a neighbour
#pragma unroll 1
  do {
    double sum = 0;
    for_each([&](int64_t, double value) { sum += value; });
    sum = team.sum(sum, 0);
    const double mean = row.is_rms() ? 0 : sum / static_cast<double>(problem.hidden);
    double squares = 0;
    for_each([&](int64_t, double value) { squares += (value - mean) * (value - mean); });
    moments = {mean, team.sum(squares, 1) / static_cast<double>(problem.hidden)};
    if (is_needed_again) break;
    is_exact = team.any(length > 0 && SkipLayerNorm::needs_exact_differences(moments.variance,
                                                                             first, largest_bias));
    is_needed_again = team.any_neighbour(is_exact);
  } while (is_needed_again);
  const double factor = problem.inverse_deviation(moments.variance);
  for_each([&](int64_t at, double value) {
    row.write_sums(at, row.sums(row.template fetch<1>(at), at, largest_bias));
    row.write_results(at, Floats<1>{{static_cast<float>((value - moments.mean) * factor)}}, 0, 1);
  });
}

// A team with nothing to do is given a length of zero, since its neighbours still wait for it.
template <class T, int N, bool kHoldsRow>
__global__ void __launch_bounds__(kLargestTeam, sizeof(T) > 1 && (N > 1 || !kHoldsRow) ? 2 : 1)
    skip_layer_norm(int64_t first_block, SkipLayerNorm problem, Operands<T> operands, Team team) {
  const bool has_row = team.number(first_block) < problem.rows;
  const auto length = static_cast<int32_t>(has_row ? problem.hidden : 0);
  Row<T> row(problem, operands, has_row ? team.number(first_block) : 0);
  const bool is_written = kHoldsRow ? normalise_in_registers<N>(row, team, length)
                                    : normalise_from_memory<N>(row, team, length);
  if (team.any_neighbour(has_row && !is_written)) {
    normalise_in_float64(row, team, is_written ? 0 : length);
  }
  if (!row.wrote_only_finite_values()) row.report_its_faults(team, is_written ? N : 1, length);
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

template <class T, int N>
DeviceError start_teams(const SkipLayerNorm& problem, const Launch& launch) {
  const Operands<T> operands{static_cast<const T*>(launch.inputs[0]),
                             static_cast<const T*>(launch.inputs[1]),
                             launch.weights[0],
                             problem.beta(launch.weights),
                             problem.bias(launch.weights),
                             static_cast<T*>(launch.outputs[0]),
                             static_cast<T*>(launch.outputs[1]),
                             1 / static_cast<float>(problem.hidden),
                             launch.fault_word};
  const Tactic tactic = chosen(kTactics, launch);
  const int32_t team = team_size(ceil_div<int64_t>(problem.hidden, kValuesPerThread<N>));
  const int32_t longest_held_row = tactic.holds_row * team * kValuesPerThread<N>;
  const int32_t teams =
      team > kWarpSize ? min(tactic.block_teams, kLargestTeam / team) : tactic.block_threads / team;
  return start(problem.hidden <= longest_held_row ? skip_layer_norm<T, N, true>
                                                  : skip_layer_norm<T, N, false>,
               grid_of_threads(problem.rows * team, teams * team), launch, problem, operands,
               Team(team, teams));
}

template <class T>
bool has_wide_rows(const SkipLayerNorm& problem, const Launch& launch) {
  const void* const pointers[] = {launch.inputs[0],  launch.inputs[1],  launch.weights[0],
                                  launch.weights[1], launch.weights[2], launch.outputs[0],
                                  launch.outputs[1]};
  for (const void* pointer : pointers) {
    if (!is_aligned(pointer, kWideBytes)) return false;
  }
  return problem.hidden % kWide<T> == 0;
}

}  // namespace

int64_t workspace_bytes(const SkipLayerNorm&, int32_t) { return 0; }

template <>
int32_t tactic_count<SkipLayerNorm>() {
  return count_of(kTactics);
}

DeviceError run(const SkipLayerNorm& problem, const Launch& launch) {
  return with_type<float, __half, BFloat16, int8_t>(problem.type, [&](auto element) {
    using T = decltype(element);
    return has_wide_rows<T>(problem, launch) ? start_teams<T, kWide<T>>(problem, launch)
                                             : start_teams<T, 1>(problem, launch);
  });
}

}  // namespace sp::cuda
