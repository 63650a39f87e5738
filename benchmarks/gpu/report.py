"""Results as Markdown. `python -m benchmarks.gpu.report FILE` puts them in the manual."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.gpu.results import (
    BANDWIDTH,
    COLD,
    COPY,
    HOSTED,
    LATENCY,
    OURS,
    ROOT,
    Results,
    Row,
    Step,
    source_hash,
)
from benchmarks.gpu.targets import Verdict, verdicts
from benchmarks.markdown import table, with_section

_PAGE = ROOT / "docs" / "cuda.md"
_BEGIN, _END = "<!-- make gpu: begin -->", "<!-- make gpu: end -->"
_TITLES = {
    LATENCY: "At the listed shapes, with a warm cache",
    COLD: "At the listed shapes, with a cold cache",
    BANDWIDTH: "On tensors too large for the cache",
    HOSTED: "Beside other plugin libraries, all under the host",
}


def markdown(results: Results) -> str:
    return "\n\n".join([summary(results), *_timings(results)])


def summary(results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    wrong = [f"{_name(row)} ({row.method})" for row in results.rows if not row.is_correct]
    return "\n\n".join(
        [
            f"{results.card}; {versions}. Source hash `{results.source_hash[:16]}`.",
            table(["Step", "Verdict", "Summary"], map(_step_cells, results.steps), 3),
            *([f"**Wrong results:** {'; '.join(wrong)}."] if wrong else []),
            table(["Target", "Verdict", "Worst"], map(_target_cells, verdicts(results)), 3),
        ]
    )


def _name(row: Row) -> str:
    return f"{row.workload}, {row.variant}"


def _as_text(text: str) -> str:
    """What a library printed, or is called, as one cell of code."""
    return "`" + " ".join(text.replace("`", "'").replace("|", "/").split()) + "`"


def _step_cells(step: Step) -> list[str]:
    verdict = "passed" if step.is_finished else "out of time"
    return [step.name, verdict if step.passed else "**failed**", _as_text(step.summary or "-")]


def _target_cells(verdict: Verdict) -> list[str]:
    if not verdict.figures:
        return [verdict.target, "not measured", ""]
    (figure, row), count = verdict.worst, len(verdict.figures)
    outcome = f"**missed** in {verdict.misses} of {count}" if verdict.misses else f"met in {count}"
    return [verdict.target, outcome, f"{verdict.figure_format.format(figure)}: {_name(row)}"]


def _timings(results: Results) -> Iterator[str]:
    for method, title in _TITLES.items():
        if not (rows := [row for row in results.rows if row.method == method]):
            continue
        columns = list(dict.fromkeys(library for row in rows for library in row.microseconds))
        names = list(map(_as_text, columns))
        heading = ["Workload", "Variant", "Batch", "Each tactic", *names, "Of copy", "Speed-up"]
        yield f"{title}, in microseconds:"
        yield table(heading, (_cells(row, columns) for row in rows), 2)
        if notes := [f"- {_name(row)}: {_as_text(note)}" for row in rows for note in row.notes]:
            yield "\n".join(notes)


def _cells(row: Row, columns: list[str]) -> list[str]:
    times = {library: f"{time:.1f}" for library, time in row.microseconds.items()}
    if not row.agrees_with_peer:
        times[OURS] += " **wrong result**"
    tactics = " / ".join(f"{time:.1f}" for time in row.tactics)
    return [
        row.workload,
        row.variant,
        str(row.shape[0]),
        tactics if row.tactics_agree else f"{tactics} **different bits**",
        *(times.get(library, "") for library in columns),
        f"{row.bandwidth:.0%}" if COPY in times else "",
        "" if row.speedup is None else f"{row.speedup:.2f}x",
    ]


def publish(path: Path) -> None:
    results = Results.read(path)
    if results.source_hash != source_hash():
        sys.exit(f"{path} is of other kernels than these; run `make gpu` again")
    page = with_section(_PAGE.read_text("utf-8"), _BEGIN, _END, markdown(results))
    _PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    publish(Path(sys.argv[1]))
