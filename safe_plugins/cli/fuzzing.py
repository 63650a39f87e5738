"""The command that fuzzes an implementation against its spec."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from checkers import Spec
from safe_plugins.cli.options import PATH, finish, format_option
from safe_plugins.engine import Report

if TYPE_CHECKING:
    from safe_plugins.fuzz._statistics import Statistics

_DEFAULT_SECONDS = 10.0
_PROJECT_TIMEOUT = 30.0  # its kernels also run under sanitizers, and on the host executor
_LOG_SECONDS = 60


def _positive(
    _context: click.Context, _option: click.Parameter, value: float | None
) -> float | None:
    if value is not None and not 0 < value < float("inf"):
        raise click.BadParameter("it must be a number above 0")
    return value


@click.command()
@click.argument("plugin", required=False)
@click.option("--spec", type=PATH, help="A spec file or folder, in place of ours.")
@click.option(
    "--library", type=PATH, metavar="FILE", help="A plugin library, or a Python plugin module."
)
@click.option(
    "--project", type=PATH, metavar="BUILD", help="The build folder of a project from `new`."
)
@click.option("--seed", default=0, metavar="N", help="The same seed gives the same cases.")
@click.option(
    "--seconds",
    type=float,
    callback=_positive,
    help="For each plugin version: 10, without --cases.",
)
@click.option(
    "--cases", type=click.IntRange(1), metavar="N", help="Shape cases for each plugin version."
)
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, metavar="N", help="Processes at once."
)
@click.option(
    "--timeout",
    type=float,
    callback=_positive,
    help="The seconds until a case is a hang: 2, or 30 with --project.",
)
@click.option(
    "--save",
    type=PATH,
    default="fuzz-cases",
    metavar="FOLDER",
    help="Where cases that show faults go.",
)
@click.option("--replay", type=PATH, metavar="CASE", help="Run one saved case, and no campaign.")
@format_option
def fuzz(
    plugin: str | None,
    spec: Path | None,
    library: Path | None,
    project: Path | None,
    seed: int,
    seconds: float | None,
    cases: int | None,
    workers: int,
    timeout: float | None,
    save: Path,
    replay: Path | None,
    report_format: str,
) -> None:
    """Find where a plugin and its spec disagree, and shrink each fault to its smallest case.

    Without PLUGIN, every plugin is fuzzed. Without --library or --project, the plugins are this
    library's own.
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
        if report_format == "text":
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
