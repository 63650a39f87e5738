"""The command: `python -m benchmarks`."""

from __future__ import annotations

import os
import platform
import re
from importlib.metadata import PackageNotFoundError
from pathlib import Path
from typing import NoReturn

import click

import safe_plugins as sp
from benchmarks import chart, measure, peers, report, targets
from benchmarks.operators import BUILT_IN, DEFAULT_PATH, read_workloads
from benchmarks.workloads import Workload
from safe_plugins.cli.command import Command

_PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
_CHART, _CSV = "performance.png", "performance.csv"


@click.command(cls=Command)
@click.argument("workloads", type=Path, default=DEFAULT_PATH)
@click.option("--built-in", is_flag=True, help="Add the shapes in benchmarks/operators.")
@click.option("--only", default="", help="Time the workloads whose names hold this.")
@click.option(
    "--threads", type=click.IntRange(1), multiple=True, default=(1, 2), help="May be repeated."
)
@click.option("--rounds", type=click.IntRange(1), default=8, help="Turns for each library.")
@click.option("--output", type=Path, default="build", help="Where the results go.")
@click.option("--publish", is_flag=True, help="Put them in docs/performance.md too.")
def main(
    workloads: Path,
    built_in: bool,
    only: str,
    threads: tuple[int, ...],
    rounds: int,
    output: Path,
    publish: bool,
) -> None:
    """Times the array functions beside their peers on WORKLOADS. Exits 1 if a target is missed."""
    chosen = _choose(workloads, built_in, only)
    try:
        setting = f"{_processor()}; {sp.backends()[0]} kernels; {peers.versions()}."
    except PackageNotFoundError as error:
        _fail(f"{error.name} is missing; install the extra with pip install '.[benchmark]'")

    peers.keep_freed_memory()
    rows = []
    for workload in chosen:
        for count in threads:
            click.echo(f"timing {workload.name}, threads={count}", err=True)
            rows += measure.measure(workload, count, rounds)
    overheads = measure.call_overheads(chosen, rounds)
    target_results = targets.results(rows, overheads)

    tables = report.markdown(rows, overheads, target_results)
    click.echo(f"{setting}\n\n{tables}")
    results = f"{setting}\n\n![Each library's time on each workload]({_CHART})\n\n{tables}"
    output.mkdir(parents=True, exist_ok=True)
    (output / _PAGE.name).write_text(f"{results}\n", "utf-8")
    if publish:
        _PAGE.write_text(report.with_results(_PAGE.read_text("utf-8"), results), "utf-8")
    for folder in (output, _PAGE.parent) if publish else (output,):
        chart.draw(rows, folder / _CHART)
        report.write_csv(rows, folder / _CSV)
    raise SystemExit(0 if all(target.is_met for target in target_results) else 1)


def _choose(path: Path, built_in: bool, only: str) -> list[Workload]:
    try:
        workloads = read_workloads(path) + BUILT_IN * built_in
    except OSError as error:
        _fail(f"cannot read {path}: {error.strerror}")
    except (ValueError, KeyError, TypeError) as error:
        _fail(f"{path} does not list workloads: {error!r}")
    return [each for each in workloads if only in each.name] or _fail(
        f"{path} has no workload whose name holds {only!r}"
    )


def _processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def _fail(reason: str) -> NoReturn:
    click.echo(f"error: {reason}", err=True)
    raise SystemExit(2)


if __name__ == "__main__":
    try:
        main()
    except (measure.DisagreementError, sp.BackendError, sp.ConsistencyError) as error:
        click.echo(f"error: {error}", err=True)
        raise SystemExit(2) from None
