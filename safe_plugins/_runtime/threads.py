"""The thread pools that CPU launches share."""

from __future__ import annotations

import functools
import os

from safe_plugins._runtime.arguments import integer
from safe_plugins._runtime.library import THREADS, CData, ffi, open_library
from safe_plugins.errors import BackendError, refusal

MAX_THREADS = 1024  # SP_MAX_THREADS, known here so that a refusal opens no library


def thread_count(threads: object) -> int:
    """What `threads=` asks for. None is one thread for each processor that the process may use."""
    if threads is None:
        return min(len(os.sched_getaffinity(0)), MAX_THREADS)
    count = integer("threads", threads)
    if not 1 <= count <= MAX_THREADS:
        raise refusal(f"threads is {count}, but must be from 1 to {MAX_THREADS}")
    return count


@functools.lru_cache(maxsize=4)
def parallel_for(threads: int) -> CData:
    """A pool, which lives while it is cached or the caller holds it."""
    if threads == 1:
        return ffi().NULL
    library, owner, current_process = open_library(THREADS), os.getpid(), os.getpid
    pool = library.sp_create_thread_pool(threads)
    if not pool:
        raise BackendError(f"the system would not start {threads} threads; pass fewer")

    def destroy(pool: CData) -> None:
        # A forked child has the pool's memory but not its threads, and could never join them.
        if current_process() == owner:
            library.sp_destroy_thread_pool(pool)

    return ffi().gc(pool, destroy)


os.register_at_fork(after_in_child=parallel_for.cache_clear)
