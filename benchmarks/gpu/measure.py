"""Times our plugins, their peers and a copy, in turns, on tensors too large for the L2 cache."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch

from benchmarks.gpu.implementations import Implementations
from benchmarks.gpu.results import COPY, OURS, Row
from benchmarks.timing import Call
from benchmarks.workloads import Workload

_CALLS_PER_TURN = 4
_ROUNDS = 9
# Of the norm of the result.
_MAX_ERROR = {"float32": 1e-4, "float16": 1e-3, "bfloat16": 8e-3, "int8": 2e-2}


def measure(workloads: Sequence[Workload], device: str, min_bytes: int) -> Iterator[Row]:
    for workload in workloads:
        for name, variant in _variants(workload):
            scaled = variant.on_gpu(min_bytes)
            implementations = Implementations(scaled, device)
            error = implementations.error()
            turns = {OURS: _timer(implementations.ours, device)}
            for library, call in implementations.peers().items():
                turns[library] = _timer(call, device, scaled.torch_waits)
            turns[COPY] = _timer(implementations.copy(), device)
            rounds = [{library: turn() for library, turn in turns.items()} for _ in range(_ROUNDS)]
            yield Row(
                workload.name,
                workload.op,
                name,
                list(scaled.shape),
                getattr(scaled, "boxes", 0),
                error <= _MAX_ERROR[variant.dtype],
                {
                    library: statistics.median(times[library] for times in rounds)
                    for library in turns
                },
            )


def _variants(workload: Workload) -> Iterator[tuple[str, Workload]]:
    for dtype in "float32", *workload.narrow_types:
        yield dtype, replace(workload, dtype=dtype)
    yield "float32, odd shape", workload.with_odd_shape()
    for name, variant in workload.other_variants().items():
        for dtype in "float32", *(workload.narrow_types if variant.channels_last else ()):
            yield f"{dtype}, {name}", replace(variant, dtype=dtype)


def _timer(call: Call, device: str, waits: bool = False) -> Callable[[], float]:
    """A function that takes one turn, and gives the microseconds of one call."""
    call()  # compiles, and loads the kernels
    if device == "cpu":
        return lambda: _time_on_host(call)
    if waits:
        torch.cuda.synchronize()
        return lambda: _time_on_host(lambda: (call(), torch.cuda.synchronize()))

    # Replaying a graph takes Python, and each library's cost of launching, out of the figure.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(_CALLS_PER_TURN):
            call()

    def turn() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        graph.replay()  # keeps the device busy while the timed replay is queued
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3 / _CALLS_PER_TURN

    return turn


def _time_on_host(call: Call) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e6
