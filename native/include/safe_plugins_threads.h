/* A thread pool for sp_launch, for callers who have none. It is a library of its own because making
 * threads allocates, and the kernel libraries must not. Running tasks allocates nothing.
 */
#ifndef SAFE_PLUGINS_THREADS_H
#define SAFE_PLUGINS_THREADS_H

#include "safe_plugins.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A pool of `threads` threads, counting the one that calls `run`; null if it cannot be made.
 * Several threads may call `run` at once. */
const sp_parallel_for* sp_create_thread_pool(int32_t threads);

/* Joins the threads. No call of `run` may be in progress. */
void sp_destroy_thread_pool(const sp_parallel_for* pool);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
