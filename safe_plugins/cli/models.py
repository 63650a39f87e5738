"""The commands that take a model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from safe_plugins.cli.options import PATH, finish, format_option, project_option, spec_option
from safe_plugins.cli.profiles import ProfileCommand, profile_flags
from safe_plugins.onnx.analysis.results import DEFAULT_TIME_LIMIT, NodeResult

if TYPE_CHECKING:
    from safe_plugins.engine._pipeline import Pipeline

_MODEL_PARAMETERS = (
    click.argument("path", type=PATH, metavar="MODEL"),
    spec_option,
    project_option,
    click.option("--tensorrt", metavar="RELEASE", help="Such as 10.3. Default: the installed one."),
    click.option(
        "--time-limit",
        type=click.IntRange(1, 10**6),
        default=DEFAULT_TIME_LIMIT,
        metavar="SECONDS",
        help="What is open by then is unproved.",
    ),
)

safe_option = click.option(
    "--safe", is_flag=True, help="Also apply the safety runtime's published restrictions."
)


def model_command(function: Callable[..., None]) -> click.Command:
    """A command that takes a profile, and the arguments of `open_pipeline`."""
    for parameter in reversed(_MODEL_PARAMETERS):
        function = parameter(function)
    epilog = "MODEL is an ONNX file, or ONNX's text format as .onnxtxt."
    return click.command(cls=ProfileCommand, epilog=epilog)(function)


def open_pipeline(
    path: Path,
    specs: Sequence[Path],
    projects: Sequence[Path],
    tensorrt: str | None,
    time_limit: int,
) -> Pipeline:
    from safe_plugins.engine._pipeline import Pipeline

    return Pipeline(path, profile_flags(), specs, time_limit, tensorrt, projects)


@model_command
@safe_option
@format_option
def check(safe: bool, report_format: str, **model: Any) -> None:
    """Prove every node of a model, at one shape or over profiles.

    No weight file is needed, and no native code is loaded.
    """
    finish(open_pipeline(**model).check(safe), report_format)


@model_command
@click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="Where the kernels run."
)
@click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="CPU threads. Default: every core."
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds the test data.")
@format_option
def verify(device: str, threads: int | None, seed: int, report_format: str, **model: Any) -> None:
    """Check a model, then run its plugin nodes against the reference.

    Every profile is proved as a whole. Each node then runs alone, on seeded data, at --shapes or
    --optShapes.
    """
    finish(open_pipeline(**model).verify(device, threads, seed, _with_progress), report_format)


def _with_progress(nodes: Sequence[NodeResult]) -> Iterator[NodeResult]:
    """On stderr: a bar in a terminal, and a line for each node in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from safe_plugins.reports.terminal import show, styled

    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False))
    is_live = console.is_interactive
    with Progress(*columns, console=console, transient=True, disable=not is_live) as progress:
        task = progress.add_task("", total=len(nodes))
        for done, node in enumerate(nodes):
            progress.update(task, description=styled(node.name).plain, completed=done, refresh=True)
            if not is_live:
                show([styled(f"running {done + 1}/{len(nodes)} {node.name}")], stderr=True)
            yield node
