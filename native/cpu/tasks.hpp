// Splits a kernel's work into tasks, and its workspace into their arrays.
#pragma once

#include <cstdint>

#include "core/arena.hpp"
#include "core/arithmetic.hpp"
#include "core/backend.hpp"
#include "core/float_environment.hpp"
#include "cpu/ranges.hpp"

namespace sp::SP_TARGET {

using Arena = AlignedArena<SP_WORKSPACE_ALIGNMENT>;

// The bytes that Worker(problem, arena) takes.
template <class Worker, class Problem>
int64_t scratch_bytes(const Problem& problem) {
  Arena arena;
  [[maybe_unused]] const Worker worker(problem, arena);
  return arena.bytes();
}

// One of `parts` nearly equal parts of `count` items.
inline Range split_range(int64_t count, int64_t part, int64_t parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

// A task should have enough elements to repay handing it to another thread.
inline int32_t task_count(int32_t threads, int64_t items, int64_t elements) {
  constexpr int64_t kMinElements = 4096;
  return static_cast<int32_t>(clamp<int64_t>(min(items, elements / kMinElements), 1, threads));
}

// Calls body(worker, task) for each task, with a Worker whose arrays are that task's alone.
template <class Worker, class Problem, class Body>
void run_tasks(const Problem& problem, const Launch& launch, void* scratch, int32_t tasks,
               Body body) {
  const int64_t bytes = scratch_bytes<Worker>(problem);
  // Not inlined, so that no arithmetic moves across a change of the floating-point mode.
  auto run_task = [&](int32_t task) __attribute__((noinline)) {
    Arena arena(static_cast<char*>(scratch) + task * bytes);
    Worker worker(problem, arena);
    body(worker, task);
  };
  const auto call = [](void* closure, int32_t task) {
    const DefaultFloatEnvironment environment;
    (*static_cast<decltype(run_task)*>(closure))(task);
  };
  if (launch.parallel_for != nullptr && tasks > 1) {
    launch.parallel_for->run(launch.parallel_for->context, tasks, call, &run_task);
  } else {
    for (int32_t task = 0; task < tasks; ++task) run_task(task);
  }
}

// Any task may call it.
inline void report_faults(FaultWord word, uint32_t faults) {
  if (faults != 0) __atomic_fetch_or(word.address, word.bits_for(faults), __ATOMIC_RELAXED);
}

}  // namespace sp::SP_TARGET
