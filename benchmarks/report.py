"""A run as Markdown, and its place in the manual's page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from benchmarks.markdown import table, with_section
from benchmarks.measure import COPY, OURS, Row
from benchmarks.peers import PEERS
from benchmarks.targets import TargetResult

BEGIN, END = "<!-- python -m benchmarks: begin -->", "<!-- python -m benchmarks: end -->"


def markdown(
    rows: Sequence[Row], overheads: Mapping[str, float], targets: Sequence[TargetResult]
) -> str:
    results = ([t.target, t.case, "met" if t.is_met else "**missed**"] for t in targets)
    sections = ["### Targets", table(["Target", "Worst case", "Verdict"], results, 3)]
    for threads in sorted({row.threads for row in rows}):
        sections.append(f"### {threads} thread{'s' * (threads > 1)}, in milliseconds")
        sections.append(_times([row for row in rows if row.threads == threads]))
    calls = ([f"`{op}`", f"{seconds * 1e6:.1f}"] for op, seconds in overheads.items())
    sections += ["### A call on a few elements", table(["Function", "Microseconds"], calls, 1)]
    return "\n\n".join(sections)


def with_results(page: str, results: str) -> str:
    """The page, with `results` between its markers."""
    return with_section(page, BEGIN, END, results)


def _times(rows: Sequence[Row]) -> str:
    names = OURS, *PEERS, COPY
    lines = (
        [
            row.workload.name,
            row.variant,
            *(_milliseconds(row.seconds.get(name)) for name in names),
            "" if row.speedup is None else f"{row.speedup:.1f}x",
            f"{row.copies:.2f}",
        ]
        for row in rows
    )
    return table(["Workload", "Variant", *names, "Speed-up", "Ours / copy"], lines, 2)


def _milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e3:.0f}" if seconds >= 0.09995 else f"{seconds * 1e3:#.3g}"
