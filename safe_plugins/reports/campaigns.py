"""What a fuzzing campaign exercised, for people and for JSON."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from checkers.generation.requirements import requirements
from safe_plugins.fuzz._cases import Kind
from safe_plugins.fuzz._job import Result
from safe_plugins.fuzz._statistics import Statistics
from safe_plugins.reports.terminal import columns, styled


def totals(stats: Statistics) -> str:
    counts = [f"{stats.cases[Kind.SHAPES]:,} shape cases ({stats.valid:,} valid)"]
    others = {
        "kernel cases": stats.cases[Kind.KERNELS],
        "life cycles": stats.cases[Kind.LIFE_CYCLE],
        "enqueues": stats.runs,
        "cases in TensorRT's builder": stats.builds,
    }
    counts += [f"{count:,} {name}" for name, count in others.items() if count]
    return ", ".join(counts)


def lines(result: Result) -> Iterator[Text]:
    stats = result.stats
    if not result.is_replay:
        yield styled(result.spec, "bold") + styled(f": {totals(stats)} in {stats.seconds:.1f} s")
        rows = [[styled(f"{word:>7}", "dim") for word in ("met", "broken", "alone")]]
        for rule in requirements(result.spec):
            counts = stats.met[rule], stats.broken[rule], stats.broken_alone[rule]
            rows.append([*(styled(f"{count:7,}") for count in counts), styled(rule)])
        rows[0].append(styled("rule", "dim"))
        yield from columns(rows)
    if stats.known:
        yield styled("  Faults that the spec lists:", "yellow")
        yield from (styled(f"    {n:,} case(s): {text}") for text, n in stats.known.most_common())
    yield styled("  Not exercised:", "yellow")
    yield from (styled(f"    {gap}") for gap in result.not_exercised)
    yield Text()


def facts(result: Result) -> dict[str, object]:
    stats = result.stats
    return {
        "plugin": result.spec.name,
        "plugin_version": result.spec.version,
        "seconds": stats.seconds,
        "cases": {kind: stats.cases[kind] for kind in Kind},
        "valid_cases": stats.valid,
        "kernel_runs": stats.runs,
        "builder_cases": stats.builds,
        "known_faults": dict(stats.known),
        "rules": [
            {
                "rule": str(rule),
                "met": stats.met[rule],
                "broken": stats.broken[rule],
                "broken_alone": stats.broken_alone[rule],
            }
            for rule in requirements(result.spec)
        ],
        "not_exercised": result.not_exercised,
    }
