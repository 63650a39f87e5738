"""Times our plugins, their peers and a copy, in turns, on tensors too large for the L2 cache."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch

from benchmarks.gpu.implementations import Call, Implementations, scaled_to
from benchmarks.gpu.results import COPY, OURS, Row
from benchmarks.workloads import Workload

_CALLS_PER_TURN = 4
_ROUNDS = 9
_MAX_ERROR = {"float32": 1e-4, "float16": 1e-3, "int8": 2e-2}  # of the norm of the result
_INT8_OPERATORS = "max_pool", "roi_pool", "skip_layer_norm"


def measure(workloads: Sequence[Workload], device: str, min_bytes: int) -> Iterator[Row]:
    torch.manual_seed(0)
    for workload in workloads:
        for name, variant in _variants(workload):
            scaled = scaled_to(variant, min_bytes)
            implementations = Implementations(scaled, device)
            expected = implementations.expected()
            error = float((implementations.ours().float() - expected).norm() / expected.norm())
            calls = {
                OURS: implementations.ours,
                **implementations.peers(),
                COPY: implementations.copy(),
            }
            turns = {library: _timer(call, device) for library, call in calls.items()}
            rounds = [{library: turn() for library, turn in turns.items()} for _ in range(_ROUNDS)]
            yield Row(
                workload.name,
                workload.op,
                name,
                list(scaled.shape),
                scaled.boxes,
                error <= _MAX_ERROR[variant.dtype],
                {
                    library: statistics.median(times[library] for times in rounds)
                    for library in turns
                },
            )


def _variants(workload: Workload) -> Iterator[tuple[str, Workload]]:
    types = ["float32", "float16", *["int8"] * (workload.op in _INT8_OPERATORS)]
    for dtype in types:
        yield dtype, replace(workload, dtype=dtype)
    yield "float32, odd shape", workload.with_odd_shape()
    if workload.boxes:
        yield "float32, clustered", replace(workload, clustered=True)
    if workload.op != "skip_layer_norm":
        for dtype in types:
            yield f"{dtype}, channels-last", replace(workload, dtype=dtype, channels_last=True)


def _timer(call: Call, device: str) -> Callable[[], float]:
    """A function that takes one turn, and gives the microseconds of one call."""
    call()  # compiles, and loads the kernels
    if device == "cpu":
        return lambda: _time_on_host(call)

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
