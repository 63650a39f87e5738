"""The speed that we aim for on a GPU, and whether a run reached it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.gpu.results import BANDWIDTH, HOSTED, LATENCY, OURS, Results, Row
from benchmarks.operators import KINDS

_DECODER, _DECODER_CARD = "detr_decoder", "H100"
_DECODER_MICROSECONDS = {"float32": 12, "float16": 8}


@dataclass(frozen=True)
class Verdict:
    target: str
    limit: float
    figure_format: str
    figures: list[tuple[float, Row]]
    is_upper_limit: bool = False

    @property
    def worst(self) -> tuple[float, Row]:
        return (max if self.is_upper_limit else min)(self.figures, key=lambda each: each[0])

    @property
    def misses(self) -> int:
        """A wrong result misses at any speed."""
        sign = -1 if self.is_upper_limit else 1
        return sum(
            sign * figure < sign * self.limit or not row.is_correct for figure, row in self.figures
        )


def verdicts(results: Results) -> Iterator[Verdict]:
    def rows(method: str, op: str | None = None) -> list[Row]:
        return [row for row in results.rows if row.method == method and op in (row.op, None)]

    def speedups(chosen: list[Row]) -> list[tuple[float, Row]]:
        return [(row.speedup, row) for row in chosen if row.speedup is not None]

    for op, kind in KINDS.items():
        target = kind.target
        if target.gpu_bandwidth:
            text = f"{op}: {target.gpu_bandwidth:.0%} of a copy's bandwidth"
            shares = [(row.bandwidth, row) for row in rows(BANDWIDTH, op)]
            yield Verdict(text, target.gpu_bandwidth, "{:.1%}", shares)
        peer = "torchvision" if kind.torch_library == "torchvision" else "the fastest peer"
        figures = speedups(rows(LATENCY, op) + rows(BANDWIDTH, op))
        yield Verdict(f"{op}: {target.gpu:g}x {peer}", target.gpu, "{:.2f}x", figures)

    for variant, limit in _DECODER_MICROSECONDS.items():
        times = [
            (row.microseconds[OURS], row)
            for row in rows(LATENCY)
            if (row.workload, row.variant) == (_DECODER, variant) and _DECODER_CARD in results.card
        ]
        text = f"{_DECODER}, {variant}: {limit} µs on an {_DECODER_CARD}"
        yield Verdict(text, limit, "{:.1f} µs", times, is_upper_limit=True)

    yield Verdict("no slower than another library's plugin", 1, "{:.2f}x", speedups(rows(HOSTED)))
