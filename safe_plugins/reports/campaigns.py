"""What a fuzzing campaign exercised, for people and for JSON."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from checkers.generation.requirements import requirements
from safe_plugins.fuzz._cases import Kind
from safe_plugins.fuzz._results import Tally
from safe_plugins.fuzz._running import Result
from safe_plugins.reports.terminal import columns, styled


def totals(tally: Tally) -> str:
    counts = [f"{tally.cases[Kind.SHAPES]:,} shape cases ({tally.valid:,} valid)"]
    if tally.runs:
        counts.append(f"{tally.cases[Kind.KERNELS]:,} kernel cases")
        counts.append(f"{tally.cases[Kind.LIFE_CYCLE]:,} life cycles")
        counts.append(f"{tally.runs:,} kernel runs")
    return ", ".join(counts)


def lines(result: Result) -> Iterator[Text]:
    tally = result.tally
    if not result.is_replay:
        yield styled(result.spec, "bold") + styled(f": {totals(tally)} in {tally.seconds:.1f} s")
        rows = [[styled(f"{word:>7}", "dim") for word in ("met", "broken", "alone")]]
        for rule in requirements(result.spec):
            counts = tally.met[rule], tally.broken[rule], tally.broken_alone[rule]
            rows.append([*(styled(f"{count:7,}") for count in counts), styled(rule)])
        rows[0].append(styled("rule", "dim"))
        yield from columns(rows)
    yield styled("  Not exercised:", "yellow")
    yield from (styled(f"    {gap}") for gap in result.not_exercised)
    yield Text()


def facts(result: Result) -> dict[str, object]:
    tally = result.tally
    return {
        "plugin": result.spec.name,
        "plugin_version": result.spec.version,
        "seconds": tally.seconds,
        "cases": {kind: tally.cases[kind] for kind in Kind},
        "valid_cases": tally.valid,
        "kernel_runs": tally.runs,
        "rules": [
            {
                "rule": str(rule),
                "met": tally.met[rule],
                "broken": tally.broken[rule],
                "broken_alone": tally.broken_alone[rule],
            }
            for rule in requirements(result.spec)
        ],
        "not_exercised": result.not_exercised,
    }
