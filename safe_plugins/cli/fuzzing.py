"""The command that fuzzes an implementation against its spec."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from checkers import Spec
from safe_plugins.cli.options import FormatOption, ReportFormat, finish
from safe_plugins.engine import Report

if TYPE_CHECKING:
    from safe_plugins.fuzz._statistics import Statistics

_DEFAULT_SECONDS = 10.0
_PROJECT_TIMEOUT = 30.0  # its kernels also run under sanitizers, and on the host executor
_LOG_SECONDS = 60


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < float("inf"):
        raise typer.BadParameter("it must be a number above 0")
    return value


def fuzz(
    plugin: Annotated[
        str | None, typer.Argument(metavar="[PLUGIN]", help="By default, every plugin.")
    ] = None,
    spec: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A spec file or folder, in place of ours."),
    ] = None,
    library: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A plugin library, or a Python plugin module."),
    ] = None,
    project: Annotated[
        Path | None, typer.Option(metavar="BUILD", help="The build folder of a project from `new`.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same cases.")] = 0,
    seconds: Annotated[
        float | None,
        typer.Option(callback=_positive, help="For each plugin version: 10, without --cases."),
    ] = None,
    cases: Annotated[
        int | None, typer.Option(min=1, help="Shape cases for each plugin version.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes at once.")] = 1,
    timeout: Annotated[
        float | None,
        typer.Option(
            callback=_positive, help="The seconds until a case is a hang: 2, or 30 with --project."
        ),
    ] = None,
    save: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where cases that show faults go.")
    ] = Path("fuzz-cases"),
    replay: Annotated[
        Path | None, typer.Option(metavar="CASE", help="Run one saved case, and no campaign.")
    ] = None,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Find where a plugin and its spec disagree, and shrink each fault to its smallest case.

    Without --library or --project, the plugins are this library's own.
    """
    from safe_plugins.fuzz import _job
    from safe_plugins.fuzz._settings import Settings
    from safe_plugins.reports import campaigns, terminal

    seconds = seconds or (None if cases else _DEFAULT_SECONDS)
    timeout = timeout or (_PROJECT_TIMEOUT if project else Settings.timeout)
    settings, results = Settings(seed, seconds, cases, workers, timeout), []
    for result in _job.fuzz(
        settings,
        plugin,
        spec,
        library,
        project=project,
        replay=replay,
        save=save,
        progress=_progress,
    ):
        results.append(result)
        if report_format is ReportFormat.TEXT:
            terminal.show(campaigns.lines(result))
    findings = [finding for result in results for finding in result.findings]
    files = list(dict.fromkeys(Path(result.spec.place.file or "") for result in results))
    facts = {"seed": seed, "campaigns": list(map(campaigns.facts, results))}
    finish(Report("fuzz", findings, files, facts=facts), report_format)


@contextmanager
def _progress(spec: Spec) -> Iterator[Callable[[Statistics], None]]:
    """On standard error: one live line on a terminal, or else a line each minute."""
    from rich.console import Console

    from safe_plugins.reports.campaigns import totals
    from safe_plugins.reports.terminal import styled

    console, minutes = Console(stderr=True, soft_wrap=True), {0}
    with console.status(styled(f"{spec}: loading")) as status:

        def show(stats: Statistics) -> None:
            faults = f"{len(stats.faults)} fault(s)"
            line = styled(f"{spec}: {stats.seconds:.0f} s, {totals(stats)}, {faults}")
            status.update(line)
            if not console.is_terminal and int(stats.seconds / _LOG_SECONDS) not in minutes:
                minutes.add(int(stats.seconds / _LOG_SECONDS))
                console.print(line)

        yield show
