"""Checks one workload, and times each of our tactics, its peers and a copy, in turns."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from benchmarks.gpu.implementations import MAX_ERROR, Implementations
from benchmarks.gpu.results import BANDWIDTH, COLD, COPY, LATENCY, OURS, Row
from benchmarks.gpu.timers import Timer, evictor, timer
from benchmarks.timing import Call
from benchmarks.workloads import Workload

_ROUNDS = 9
_CACHES_PER_WORKLOAD = 6


@dataclass(frozen=True)
class Device:
    """With the name "cpu", a run is rehearsed."""

    name: str
    cache_bytes: int


def latency(variant: str, workload: Workload, device: Device, compiles: bool = False) -> list[Row]:
    methods = {LATENCY: None, COLD: evictor(device.cache_bytes, device.name)}
    return list(_rows(variant, workload, device.name, methods, compiles))


def bandwidth(
    variant: str, workload: Workload, device: Device, compiles: bool = False
) -> list[Row]:
    scaled = workload.on_gpu(_CACHES_PER_WORKLOAD * device.cache_bytes)
    if scaled is workload:
        return []  # only its latency counts
    return list(_rows(variant, scaled, device.name, {BANDWIDTH: None}, compiles))


def _rows(
    variant: str, workload: Workload, device: str, methods: dict[str, Call | None], compiles: bool
) -> Iterator[Row]:
    calls = Implementations(workload, device)
    error, tactics_agree = calls.error(), calls.tactics_agree()
    is_right = error <= MAX_ERROR[workload.dtype]
    peers = {library: cache(set_up) for library, set_up in calls.peers(compiles).items()}
    for method, evict in methods.items():
        notes = [] if is_right else [f"the relative error is {error:.3g}"]
        turns: dict[int | str, Timer] = {
            number: timer(call, device, False, evict) for number, call in enumerate(calls.tactics)
        }
        turns[COPY] = timer(calls.copy(), device, False, evict)
        for library, set_up in peers.items():
            try:
                turns[library] = timer(set_up(), device, workload.torch_waits, evict)
            except Exception as failure:  # which should cost nobody else their figures
                notes.append(f"{library} was not timed: {failure}"[:300])
        rounds = [{key: turn() for key, turn in turns.items()} for _ in range(_ROUNDS)]
        medians = {key: statistics.median(times[key] for times in rounds) for key in turns}
        tactics = [medians[number] for number in range(len(calls.tactics))]
        yield Row(
            workload.name,
            workload.op,
            variant,
            list(workload.shape),
            getattr(workload, "boxes", 0),
            is_right,
            {OURS: min(tactics)}
            | {name: medians[name] for name in (*peers, COPY) if name in turns},
            method,
            tactics,
            tactics_agree,
            notes,
        )
