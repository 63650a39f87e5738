"""Results as Markdown. `python -m benchmarks.gpu.report FILE` puts them in the manual."""

from __future__ import annotations

import sys
from pathlib import Path

from benchmarks.gpu.results import COPY, OURS, ROOT, Results, Row, source_hash
from benchmarks.markdown import table, with_section

_PAGE = ROOT / "docs" / "cuda.md"
_BEGIN, _END = "<!-- make gpu: begin -->", "<!-- make gpu: end -->"
_COLUMNS = OURS, "PyTorch", "torch.compile", "torchvision", COPY


def markdown(results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    steps = (
        [step.name, "passed" if step.passed else "**failed**", step.summary]
        for step in results.steps
    )
    heading = ["Workload", "Variant", "Batch", *_COLUMNS, "Of copy", "Speed-up", "Target"]
    return "\n\n".join(
        [
            f"{results.card}; {versions}. Source hash `{results.source_hash[:16]}`.",
            table(["Step", "Verdict", "Summary"], steps, 3),
            "Times are in microseconds.",
            table(heading, map(_cells, results.rows), 2),
        ]
    )


def _cells(row: Row) -> list[str]:
    target = "met" if row.meets_target else "**missed**"
    return [
        row.workload,
        row.variant,
        str(row.shape[0]),
        *(
            f"{row.microseconds[library]:.1f}" if library in row.microseconds else ""
            for library in _COLUMNS
        ),
        f"{row.bandwidth:.0%}",
        "" if row.speedup is None else f"{row.speedup:.2f}x",
        target if row.agrees_with_peer else "**wrong result**",
    ]


def publish(path: Path) -> None:
    results = Results.read(path)
    if results.source_hash != source_hash():
        sys.exit(f"{path} is of other kernels than these; run `make gpu` again")
    page = with_section(_PAGE.read_text("utf-8"), _BEGIN, _END, markdown(results))
    _PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    publish(Path(sys.argv[1]))
