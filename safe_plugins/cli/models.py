"""The commands that take a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from checkers import Registry, load_specs
from safe_plugins.cli.options import FormatOption, ReportFormat, SpecOption, finish
from safe_plugins.onnx.profile import Profile, Request, bind, parse_shapes
from safe_plugins.onnx.results import DEFAULT_TIME_LIMIT, NodeResult
from safe_plugins.reports.report import Report

if TYPE_CHECKING:
    from safe_plugins.onnx.graph import Model


class Device(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


def _shapes_option(name: str, text: str) -> object:
    return typer.Option(name, metavar="SHAPES", help=text)


ModelArgument = Annotated[
    Path, typer.Argument(metavar="MODEL", help="An ONNX file, or ONNX's text format as .onnxtxt.")
]
Texts = list[str] | None
Shapes = Annotated[Texts, _shapes_option("--shapes", "Such as images:1x3x224x224,boxes:9x5.")]
MinShapes = Annotated[Texts, _shapes_option("--minShapes", "The profile's smallest shapes.")]
OptShapes = Annotated[Texts, _shapes_option("--optShapes", "The profile's usual shapes.")]
MaxShapes = Annotated[Texts, _shapes_option("--maxShapes", "The profile's largest shapes.")]
TimeLimit = Annotated[
    int, typer.Option(metavar="SECONDS", min=1, max=10**6, help="What is open by then is unproved.")
]


def check(
    path: ModelArgument,
    shapes: Shapes = None,
    minimum: MinShapes = None,
    optimum: OptShapes = None,
    maximum: MaxShapes = None,
    spec: SpecOption = None,
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Prove a model's plugin nodes, at one shape or over a profile.

    Standard nodes that a plugin can serve are checked too. No weight file is needed, and no native
    code is loaded.
    """
    from safe_plugins.onnx.checking import check_model

    model, profile, registry = open_model(path, spec, shapes, minimum, optimum, maximum)
    result = check_model(model, profile, registry, time_limit)
    finish(Report.of_model("check", result), report_format)


def verify(
    path: ModelArgument,
    shapes: Shapes = None,
    minimum: MinShapes = None,
    optimum: OptShapes = None,
    maximum: MaxShapes = None,
    device: Annotated[Device, typer.Option(help="Where the kernels run.")] = Device.CPU,
    threads: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="CPU threads. Default: every core.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the test data.")] = 0,
    spec: SpecOption = None,
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Check a model, then run its plugin nodes against the reference.

    Each node runs alone, on seeded data. A profile is proved as a whole, and run at --optShapes.
    """
    from safe_plugins.onnx.verifying import RunOptions, verify_model

    model, profile, registry = open_model(path, spec, shapes, minimum, optimum, maximum)
    options = RunOptions(device.value, threads, seed)
    result = verify_model(model, profile, options, registry, time_limit, _with_progress)
    finish(Report.of_model("verify", result), report_format)


def open_model(
    path: Path, specs: list[Path] | None, *shapes: Texts
) -> tuple[Model, Profile, Registry]:
    from safe_plugins.onnx.reading import read_model

    options = ("--shapes", "--minShapes", "--optShapes", "--maxShapes")
    request = Request(*map(parse_shapes, options, (texts or () for texts in shapes)))
    registry = load_specs(*specs or ())
    model = read_model(path, plugins={spec.name for spec in registry})
    return model, bind(request, model.inputs), registry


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
