// Max-pool: chooses a kernel, and gives each task a share of the output's rows.
#include "core/kernels.hpp"
#include "ops/max_pool/cpu_direct.hpp"
#include "ops/max_pool/cpu_sliding.hpp"
#include "ops/max_pool/cpu_stride_two.hpp"
#include "ops/max_pool/cpu_unit_stride.hpp"

namespace sp::SP_TARGET {
namespace {

// Calls body(Tag<Pooler>{}, T{}).
template <class Body>
auto with_pooler(const MaxPool& problem, Body body) {
  return with_type<float, Half, BFloat16, int8_t>(problem.type, [&](auto element) {
    using T = decltype(element);
    if (RollingPooler<T>::is_applicable(problem)) return body(Tag<RollingPooler<T>>{}, element);
    if (StrideTwoPooler<T>::is_applicable(problem)) return body(Tag<StrideTwoPooler<T>>{}, element);
    return can_slide(problem) ? body(Tag<SlidingPooler<T>>{}, element)
                              : body(Tag<DirectPooler<T>>{}, element);
  });
}

int64_t output_rows(const MaxPool& problem) {
  return problem.output.images * problem.output.blocks * problem.output.height;
}

int32_t tasks_for(const MaxPool& problem, int32_t threads) {
  return task_count(threads, output_rows(problem), problem.input.elements());
}

}  // namespace

int64_t workspace_bytes(const MaxPool& problem, int32_t threads) {
  return with_pooler(problem, [&](auto pooler, auto) {
    return tasks_for(problem, threads) * scratch_bytes<typename decltype(pooler)::Type>(problem);
  });
}

DeviceError run(const MaxPool& problem, const Launch& launch) {
  const int32_t tasks = tasks_for(problem, launch.threads);
  with_pooler(problem, [&](auto pooler, auto element) {
    using Pooler = typename decltype(pooler)::Type;
    using T = decltype(element);
    run_tasks<Pooler>(problem, launch, launch.workspace, tasks, [&](Pooler& worker, int32_t task) {
      worker.pool(static_cast<const T*>(launch.inputs[0]), static_cast<T*>(launch.outputs[0]),
                  split_range(output_rows(problem), task, tasks));
    });
  });
  return nullptr;
}

}  // namespace sp::SP_TARGET
