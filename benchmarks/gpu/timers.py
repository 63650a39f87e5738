"""Times one call on the device, with a warm cache or a cold one."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeAlias

import torch

from benchmarks.timing import Call

Timer: TypeAlias = Callable[[], float]
"""Takes one turn, and gives the microseconds of one call."""

_CALLS_PER_TURN = 8
_CACHES_PER_EVICTION = 8


def evictor(cache_bytes: int, device: str) -> Call:
    """It only reads, so it leaves the cache nothing to write back during the timed call."""
    call: Call = torch.zeros(_CACHES_PER_EVICTION * cache_bytes // 4, device=device).sum
    return call


def timer(call: Call, device: str, waits: bool, evict: Call | None) -> Timer:
    """A call that `waits` for the device cannot be captured, so the host times it."""
    call()  # compiles, and loads the kernels
    if device == "cpu":
        return lambda: _time_on_host(call, evict, lambda: None)
    if waits:
        return lambda: _time_on_host(call, evict, torch.cuda.synchronize)

    # Replaying a graph takes Python, and each library's cost of launching, out of the figure.
    graph, calls = torch.cuda.CUDAGraph(), 1 if evict else _CALLS_PER_TURN
    with torch.cuda.graph(graph):
        for _ in range(calls):
            call()
    graph.replay()  # the first replay also uploads it

    # `call` owns memory that the graph uses, so it must live as long.
    def turn(_captured: Call = call) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        for _ in range(3):  # keeps the device busy while the timed replay is queued
            (evict or graph.replay)()
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3 / calls

    return turn


def _time_on_host(call: Call, evict: Call | None, synchronize: Call) -> float:
    (evict or call)()
    synchronize()
    start = time.perf_counter()
    call()
    synchronize()
    return (time.perf_counter() - start) * 1e6
