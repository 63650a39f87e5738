"""A run as a Markdown summary for the manual, and in full as CSV."""

from __future__ import annotations

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.markdown import table, with_section
from benchmarks.measure import BASE, COPY, OURS, Row
from benchmarks.peers import PEERS
from benchmarks.targets import TargetResult

BEGIN, END = "<!-- python -m benchmarks: begin -->", "<!-- python -m benchmarks: end -->"


def markdown(
    rows: Sequence[Row], overheads: Mapping[str, float], targets: Sequence[TargetResult]
) -> str:
    results = ([t.target, t.case, "met" if t.is_met else "**missed**"] for t in targets)
    calls = ", ".join(f"`{op}` {seconds * 1e6:.1f} µs" for op, seconds in overheads.items())
    return "\n\n".join(
        [
            _summary(rows),
            f"A call on a few elements takes: {calls}.",
            table(["Target", "Worst case", "Verdict"], results, 3),
        ]
    )


def with_results(page: str, results: str) -> str:
    """The page, with `results` between its markers."""
    return with_section(page, BEGIN, END, results)


def write_csv(rows: Sequence[Row], path: Path) -> None:
    names = OURS, *PEERS, COPY
    heading = ["function", "workload", "variant", "threads", *(f"{name} ms" for name in names)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*heading, "speed-up"])
        for row in rows:
            case = row.workload.op, row.workload.name, row.variant, row.threads
            times = (_milliseconds(row.seconds.get(name)) for name in names)
            writer.writerow([*case, *times, row.speedup and f"{row.speedup:.1f}"])


def _summary(rows: Sequence[Row]) -> str:
    """A line for each workload, in float32."""
    lines: dict[str, list[str]] = {}
    for row in rows:
        if row.variant == BASE:
            line = lines.setdefault(row.workload.name, [row.workload.name, f"`{row.workload.op}`"])
            line.append(f"{_milliseconds(row.ours)} ms ({row.speedup:.1f}x)")
    counts = dict.fromkeys(row.threads for row in rows)
    heading = [f"{count} thread{'s' * (count > 1)} (speed-up)" for count in counts]
    return table(["Workload", "Function", *heading], lines.values(), 2)


def _milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e3:.0f}" if seconds >= 0.09995 else f"{seconds * 1e3:#.3g}"
