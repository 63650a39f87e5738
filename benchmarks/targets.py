"""The speeds that the CPU kernels are meant to reach, and whether a run reached them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.measure import BASE, ODD, TEN_TIMES, Row
from benchmarks.workloads import Workload

_MAX_COPIES = 1.25  # a streaming operator this close to the copy has nothing left to gain
_MEMORY_BOUND_ELEMENTS = 2**21  # 8 MiB of float32 input
_MAX_GROWTH = 11
_MAX_OVERHEAD = 3e-6


@dataclass(frozen=True)
class TargetResult:
    """`case` is the one that comes closest to missing the target, or misses it furthest."""

    target: str
    case: str
    is_met: bool


@dataclass(frozen=True, order=True)
class _Case:
    margin: float  # at least 1 where the target is met
    text: str


def results(rows: Sequence[Row], overheads: Mapping[str, float]) -> list[TargetResult]:
    """A target that the run has no case for gets no result."""
    cases: dict[str, list[_Case]] = {}
    for target, case in _cases(rows, overheads):
        cases.setdefault(target, []).append(case)
    worst = {target: min(found) for target, found in cases.items()}
    return [TargetResult(target, case.text, case.margin >= 1) for target, case in worst.items()]


def _cases(rows: Sequence[Row], overheads: Mapping[str, float]) -> Iterator[tuple[str, _Case]]:
    bases = {(row.workload.name, row.threads): row for row in rows if row.variant == BASE}
    for row in rows:
        if row.variant in (BASE, ODD):
            yield _against_peers(row)
    for row in rows:
        base = bases[row.workload.name, row.threads]
        growth = row.ours / base.ours
        text = f"{_name(row)}: {growth:.2f}x the time"
        if row.variant in row.workload.narrow_types and _is_memory_bound(row.workload):
            yield "narrow types: no slower, where memory-bound", _Case(1 / growth, text)
        elif row.variant == "channels-last" and row.workload.op == "roi_align_grad":
            yield "roi_align_grad: no slower in channels-last", _Case(1 / growth, text)
        elif row.variant.startswith(TEN_TIMES):
            target = (
                f"10x the {row.variant.removeprefix(TEN_TIMES)}: at most {_MAX_GROWTH}x the time"
            )
            yield target, _Case(_MAX_GROWTH / growth, text)
    for op, seconds in overheads.items():
        case = _Case(_MAX_OVERHEAD / seconds, f"{op}: {seconds * 1e6:.1f} µs")
        yield f"Python overhead: at most {_MAX_OVERHEAD * 1e6:.0f} µs a call", case


def _against_peers(row: Row) -> tuple[str, _Case]:
    wanted, speedup = row.workload.target, row.speedup or 0
    target, margin = f"{row.workload.op}: {wanted.cpu}x the fastest peer", speedup / wanted.cpu
    text = f"{_name(row)}: {speedup:.1f}x"
    if wanted.is_streaming:
        target += f", or within {_MAX_COPIES}x of the copy"
        margin = max(margin, _MAX_COPIES / row.copies)
        text += f", {row.copies:.2f}x the copy"
    return target, _Case(margin, text)


def _is_memory_bound(workload: Workload) -> bool:
    return workload.target.is_streaming and math.prod(workload.shape) >= _MEMORY_BOUND_ELEMENTS


def _name(row: Row) -> str:
    return f"{row.workload.name}, {row.variant}, threads={row.threads}"
