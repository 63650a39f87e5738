"""The commands that take a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from checkers.enums import StrEnum
from safe_plugins.cli.options import FormatOption, ProjectOption, ReportFormat, SpecOption, finish
from safe_plugins.cli.profiles import profile_flags
from safe_plugins.onnx.analysis.results import DEFAULT_TIME_LIMIT, NodeResult

if TYPE_CHECKING:
    from safe_plugins.engine._pipeline import Pipeline


class Device(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


ModelArgument = Annotated[
    Path, typer.Argument(metavar="MODEL", help="An ONNX file, or ONNX's text format as .onnxtxt.")
]
TensorRTOption = Annotated[
    str | None,
    typer.Option("--tensorrt", metavar="RELEASE", help="Such as 10.3. Default: the installed one."),
]
SafeOption = Annotated[
    bool, typer.Option("--safe", help="Also apply the safety runtime's published restrictions.")
]
TimeLimit = Annotated[
    int, typer.Option(metavar="SECONDS", min=1, max=10**6, help="What is open by then is unproved.")
]


def check(
    context: typer.Context,
    path: ModelArgument,
    spec: SpecOption = None,
    project: ProjectOption = None,
    tensorrt: TensorRTOption = None,
    safe: SafeOption = False,
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Prove every node of a model, at one shape or over profiles.

    No weight file is needed, and no native code is loaded.
    """
    finish(
        open_pipeline(context, path, spec, project, time_limit, tensorrt).check(safe), report_format
    )


def verify(
    context: typer.Context,
    path: ModelArgument,
    device: Annotated[Device, typer.Option(help="Where the kernels run.")] = Device.CPU,
    threads: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="CPU threads. Default: every core.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the test data.")] = 0,
    spec: SpecOption = None,
    project: ProjectOption = None,
    tensorrt: TensorRTOption = None,
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Check a model, then run its plugin nodes against the reference.

    Every profile is proved as a whole. Each node then runs alone, on seeded data, at --shapes or
    --optShapes.
    """
    pipeline = open_pipeline(context, path, spec, project, time_limit, tensorrt)
    finish(pipeline.verify(device.value, threads, seed, _with_progress), report_format)


def open_pipeline(
    context: typer.Context,
    path: Path,
    specs: list[Path] | None,
    projects: list[Path] | None,
    time_limit: int,
    tensorrt: str | None,
) -> Pipeline:
    """`context` is that of a `ProfileCommand`."""
    from safe_plugins.engine._pipeline import Pipeline

    return Pipeline(path, profile_flags(context), specs or (), time_limit, tensorrt, projects or ())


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
