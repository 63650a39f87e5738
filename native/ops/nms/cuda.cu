// The whole GPU searches the scores, and lists each image's candidates. Then one block for each
// image takes them in batches, best first: it sorts a batch, suppresses within it, and strikes from
// the list whatever the batch's kept boxes suppress. So the rest of the list is never sorted, every
// batch keeps a box, and the host never needs to know a count.
#include "core/arena.hpp"
#include "cuda/launch.cuh"
#include "ops/nms/cuda_ordering.cuh"
#include "ops/nms/cuda_suppression.cuh"
#include "ops/nms/cuda_tactics.cuh"
#include "ops/nms/image.hpp"

namespace sp::cuda {
namespace {

constexpr int32_t kScoresPerThread = 8;  // at most 32

// The candidates of as many images as the workspace holds, in no order.
struct Lists {
  int64_t first_image;
  int64_t count;
  Key* keys;
  uint32_t* sizes;
};

struct Outputs {
  int32_t* counts;
  void* boxes;
  void* scores;
  int32_t* classes;
};

__global__ void nms_clear(int64_t first_block, Lists lists) {
  const int64_t list = thread_in_grid(first_block);
  if (list < lists.count) lists.sizes[list] = 0;
}

template <class T>
__global__ void __launch_bounds__(kMaxSearchThreads)
    nms_search(int64_t first_list, Nms problem, nms::Inputs inputs, Lists lists,
               uint32_t blocks_per_list, FaultWord fault_word) {
  __shared__ uint32_t block_count;
  __shared__ uint32_t block_start;
  const int64_t list = first_list + blockIdx.x / blocks_per_list;
  const int64_t image_index = lists.first_image + list;
  const int32_t size = problem.scores_per_image();
  const T* const scores = static_cast<const T*>(inputs.scores) + image_index * size;
  const int32_t threads = block_threads();
  const auto first =
      static_cast<int32_t>(blockIdx.x % blocks_per_list * threads * kScoresPerThread + threadIdx.x);
  const auto lowest_index = [=](uint32_t steps) {
    return first + (__ffs(static_cast<int>(steps)) - 1) * threads;
  };

  // All loads are issued before any is used.
  float loaded[kScoresPerThread];
#pragma unroll
  for (int step = 0; step < kScoresPerThread; ++step) {
    const int32_t index = first + step * threads;
    loaded[step] = index < size ? to_float(scores[index]) : 0;
  }
  uint32_t steps = 0;
#pragma unroll
  for (int step = 0; step < kScoresPerThread; ++step) {
    const bool is_inside = first + step * threads < size;
    if (is_inside && !(loaded[step] < problem.lowest_score)) steps |= 1U << step;
  }
  if (threadIdx.x == 0) block_count = 0;
  if (__syncthreads_or(steps != 0) == 0) return;

  const nms::Image image(problem, inputs, image_index);
  uint32_t faults = 0;
  for (uint32_t left = steps; left != 0; left &= left - 1) {
    const int32_t index = lowest_index(left);
    if (!image.is_candidate(image.place_of(index), to_float(scores[index]), faults)) {
      steps ^= left & (0 - left);
    }
  }
  if (faults != 0) report_faults(fault_word, faults);

  const uint32_t offset = atomicAdd(&block_count, static_cast<uint32_t>(__popc(steps)));
  __syncthreads();
  if (threadIdx.x == 0) block_start = atomicAdd(&lists.sizes[list], block_count);
  __syncthreads();
  for (Key* to = lists.keys + list * size + block_start + offset; steps != 0; steps &= steps - 1) {
    const int32_t index = lowest_index(steps);
    *to++ = nms::key_of(to_float(scores[index]), index);
  }
}

SP_DEVICE void write(sp_type type, void* tensor, int64_t at, float value) {
  if (type == SP_FLOAT32) {
    static_cast<float*>(tensor)[at] = value;
  } else if (type == SP_FLOAT16) {
    static_cast<__half*>(tensor)[at] = from_float<__half>(value);
  } else {
    static_cast<BFloat16*>(tensor)[at] = from_float<BFloat16>(value);
  }
}

SP_DEVICE void write_slot(const Nms& problem, Outputs outputs, int64_t slot, Box box, float score,
                          int32_t label) {
  write(problem.box_type, outputs.boxes, 4 * slot, box.x1);
  write(problem.box_type, outputs.boxes, 4 * slot + 1, box.y1);
  write(problem.box_type, outputs.boxes, 4 * slot + 2, box.x2);
  write(problem.box_type, outputs.boxes, 4 * slot + 3, box.y2);
  write(problem.score_type, outputs.scores, slot, score);
  outputs.classes[slot] = label;
}

// Drops the keys up to `last`, which were the batch, and those that it suppresses.
SP_DEVICE void strike(const Nms& problem, const nms::Image& image, const Suppression& batch,
                      Key last, Column& column) {
  uint32_t left = 0;
  for (uint32_t row = 0; row < column.size; ++row) {
    const Key key = column[row];
    if (key <= last) continue;
    const nms::Place place = image.place_of(nms::index_of(key));
    if (!batch.suppresses(problem, image.box(place).ordered(), problem.group_of(place.label), 0)) {
      column[left++] = key;
    }
  }
  column.size = left;
}

__global__ void __launch_bounds__(kMaxSelectThreads)
    nms_select(int64_t first_list, Nms problem, nms::Inputs inputs, Lists lists, Outputs outputs,
               FaultWord fault_word) {
  __shared__ Ordering ordering;
  __shared__ Suppression suppression;
  __shared__ uint32_t still_waiting;
  const int64_t list = first_list + blockIdx.x;
  const int64_t image_index = lists.first_image + list;
  const int64_t first_slot = image_index * problem.max_kept;
  const nms::Image image(problem, inputs, image_index);

  uint32_t waiting = lists.sizes[list];
  Column column = {lists.keys + list * problem.scores_per_image() + min(threadIdx.x, waiting),
                   (waiting + blockDim.x - 1 - threadIdx.x) / blockDim.x};
  int32_t kept = 0;
  while (waiting > 0) {
    const Key key = ordering.take_batch(column, waiting);
    const uint32_t size = ordering.batch_size();
    if (threadIdx.x == 0) still_waiting = 0;
    const int32_t index = key == kNoKey ? 0 : nms::index_of(key);
    const nms::Place place = image.place_of(index);
    const Box box = image.box(place);
    const int32_t slot = suppression.keep(problem, box.ordered(), problem.group_of(place.label),
                                          static_cast<int32_t>(size), kept);
    if (slot < problem.max_kept) {
      write_slot(problem, outputs, first_slot + slot, box, image.activated_score(index),
                 place.label);
      report_faults(fault_word, image.faults_of_keeping(box));
    }
    if (kept >= problem.max_kept || size == waiting) break;
    strike(problem, image, suppression, ordering.last_key(), column);
    atomicAdd(&still_waiting, column.size);
    __syncthreads();
    waiting = still_waiting;
  }

  if (threadIdx.x == 0) outputs.counts[image_index] = min(kept, problem.max_kept);
  for (int64_t slot = int64_t{kept} + threadIdx.x; slot < problem.max_kept; slot += blockDim.x) {
    write_slot(problem, outputs, first_slot + slot, {}, 0, 0);
  }
}

int64_t list_bytes(const Nms& problem) {
  return problem.scores_per_image() * int64_t{sizeof(Key)} + int64_t{sizeof(uint32_t)};
}

int32_t select_threads(const Nms& problem, NmsTactic tactic) {
  int32_t threads = kWarpSize;
  while (threads < min(problem.scores_per_image(), tactic.select_threads)) threads *= 2;
  return threads;
}

DeviceError start_lists(const Nms& problem, const Launch& launch, Lists lists) {
  const NmsTactic tactic = chosen(kNmsTactics, launch);
  const nms::Inputs inputs(launch);
  DeviceError error =
      start(nms_clear, grid_of_threads(lists.count, tactic.search_threads), launch, lists);
  if (error != nullptr) return error;

  const int32_t blocks =
      max(ceil_div(problem.scores_per_image(), tactic.search_threads * kScoresPerThread), 1);
  error = with_type<float, __half, BFloat16>(problem.score_type, [&](auto element) {
    return start(nms_search<decltype(element)>, {lists.count, blocks, tactic.search_threads},
                 launch, problem, inputs, lists, static_cast<uint32_t>(blocks), launch.fault_word);
  });
  if (error != nullptr) return error;

  const Outputs outputs = {static_cast<int32_t*>(launch.outputs[Nms::kCounts]),
                           launch.outputs[Nms::kKeptBoxes], launch.outputs[Nms::kKeptScores],
                           static_cast<int32_t*>(launch.outputs[Nms::kKeptClasses])};
  return start(nms_select, {lists.count, 1, select_threads(problem, tactic)}, launch, problem,
               inputs, lists, outputs, launch.fault_word);
}

}  // namespace

// It never falls as a shape grows, so a profile's largest shape needs the most.
int64_t workspace_bytes(const Nms& problem, int32_t) {
  const int64_t one = list_bytes(problem);
  return min(problem.images * one, max(one, kWorkspaceBudget));
}

template <>
int32_t tactic_count<Nms>() {
  return count_of(kNmsTactics);
}

DeviceError run(const Nms& problem, const Launch& launch) {
  const int64_t most = workspace_bytes(problem, 1) / list_bytes(problem);
  AlignedArena<sizeof(uint32_t)> arena(launch.workspace);
  Key* const keys = arena.take<Key>(most * problem.scores_per_image());
  uint32_t* const sizes = arena.take<uint32_t>(most);
  for (int64_t first = 0; first < problem.images; first += most) {
    const Lists lists = {first, min(most, problem.images - first), keys, sizes};
    if (const DeviceError error = start_lists(problem, launch, lists)) return error;
  }
  return nullptr;
}

}  // namespace sp::cuda
