"""Times a workload and its variants beside the peers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import safe_plugins as sp
from benchmarks import peers
from benchmarks.timing import Call, best_times
from benchmarks.workloads import Array, Arrays, Workload, as_tuple

OURS, COPY = "safe-plugins", "copy"
BASE, ODD, TEN_TIMES = "float32", "odd shape", "10x "


class DisagreementError(Exception):
    """A peer computed something else, so its time would mean nothing."""


@dataclass(frozen=True)
class Row:
    """One variant of a workload. `seconds` has our time, and those of the copy and the peers."""

    workload: Workload
    variant: str
    threads: int
    seconds: Mapping[str, float]

    @property
    def ours(self) -> float:
        return self.seconds[OURS]

    @property
    def speedup(self) -> float | None:
        """Over the fastest peer."""
        peer_times = [time for name, time in self.seconds.items() if name not in (OURS, COPY)]
        return min(peer_times) / self.ours if peer_times else None

    @property
    def copies(self) -> float:
        """Our time, in copies of the same bytes."""
        return self.ours / self.seconds[COPY]


def variants(workload: Workload) -> dict[str, Workload]:
    return {
        BASE: workload,
        ODD: workload.with_odd_shape(),
        **{dtype: replace(workload, dtype=dtype) for dtype in workload.narrow_types},
        **workload.other_variants(),
        **{TEN_TIMES + items: grown for items, grown in workload.ten_times().items()},
    }


def measure(workload: Workload, threads: int, rounds: int) -> list[Row]:
    """All variants share their turns, so that they can be compared with each other."""
    all_variants = variants(workload)
    entries = [
        (variant, name, call)
        for variant, member in all_variants.items()
        for name, call in _implementations(
            member, threads, member.dtype == workload.dtype and not variant.startswith(TEN_TIMES)
        )
    ]
    seconds: dict[str, dict[str, float]] = {variant: {} for variant in all_variants}
    times = best_times([call for _, _, call in entries], rounds)
    for (variant, name, _), time in zip(entries, times, strict=True):
        seconds[variant][name] = min(time, seconds[variant].get(name, math.inf))
    return [
        Row(member, variant, threads, seconds[variant]) for variant, member in all_variants.items()
    ]


def call_overheads(workloads: Iterable[Workload], rounds: int) -> dict[str, float]:
    """For each function, a whole call on a few elements. That bounds what Python adds to a call."""
    tiny = {workload.op: workload.tiny() for workload in workloads}
    calls = [_our_call(workload, workload.arrays(), 1)[0] for workload in tiny.values()]
    # With no peers between them, as few turns would all fall in one second, and share its noise.
    return dict(zip(tiny, best_times(calls, 10 * rounds), strict=True))


def require_agreement(name: str, theirs: Array, ours: Array) -> None:
    """The peers place samples in float32, which moves results by about 1e-4 of their size."""
    if theirs.shape != ours.shape:
        raise DisagreementError(f"{name} gives shape {theirs.shape}, not {ours.shape}")
    error = np.abs(theirs - ours).max(initial=0)
    if not error <= 1e-3 * np.abs(ours).max(initial=0):
        raise DisagreementError(f"{name} differs from our result by {error}")


def _our_call(workload: Workload, arrays: Arrays, threads: int) -> tuple[Call, Arrays]:
    call = partial(getattr(sp, workload.op), *arrays, **workload.keywords, threads=threads)
    out = call()
    return partial(call, out=out), as_tuple(out)


def _implementations(
    workload: Workload, threads: int, with_peers: bool
) -> Iterator[tuple[str, Call]]:
    arrays = workload.arrays()
    ours, results = _our_call(workload, arrays, threads)
    yield OURS, ours
    for call in peers.copies(sum(array.nbytes for array in (*arrays, *results)), threads):
        yield COPY, call
    for name, peer in peers.PEERS.items() if with_peers else ():
        for call in peer(workload, arrays, results, threads):
            theirs = tuple(map(np.asarray, as_tuple(call())))
            for pair in zip(*workload.comparable(theirs, results), strict=True):
                require_agreement(f"{name} on {workload.name}", *pair)
            yield name, call
