"""The commands that lead to an engine."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from safe_plugins.cli.models import (
    ModelArgument,
    SafeOption,
    TensorRTOption,
    TimeLimit,
    open_pipeline,
)
from safe_plugins.cli.options import FormatOption, ProjectOption, ReportFormat, SpecOption, finish
from safe_plugins.onnx.analysis.results import DEFAULT_TIME_LIMIT

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="What to write.")]
AcceptUnproved = Annotated[
    bool, typer.Option("--accept-unproved", help="Go on when something is unproved.")
]
Libraries = Annotated[
    list[Path] | None,
    typer.Option("--library", metavar="LIB.so", help="A plugin library to load. Repeatable."),
]


def rewrite(
    context: typer.Context,
    path: ModelArgument,
    output: Output,
    accept_unproved: AcceptUnproved = False,
    spec: SpecOption = None,
    project: ProjectOption = None,
    tensorrt: TensorRTOption = None,
    safe: SafeOption = False,
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Check a model, then write it with plugin nodes.

    Each node that stays as it was is listed with the reason. TensorRT is not needed.
    """
    with _cleaning_up_if_stopped():
        report = open_pipeline(context, path, spec, project, time_limit, tensorrt).rewrite(
            output, accept_unproved, safe
        )
    finish(report, report_format)


def build(
    context: typer.Context,
    path: ModelArgument,
    output: Output,
    accept_unproved: AcceptUnproved = False,
    spec: SpecOption = None,
    project: ProjectOption = None,
    library: Libraries = None,
    tensorrt: TensorRTOption = None,
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Check a model, rewrite it, and build a TensorRT engine.

    Writes the engine and its manifest, FILE.json. A model that fails its check gives neither.
    """
    with _cleaning_up_if_stopped():
        pipeline = open_pipeline(context, path, spec, project, time_limit, tensorrt)
        report = pipeline.build(output, accept_unproved, library or [], _progress)
    finish(report, report_format)


def check_engine(
    engine: Annotated[Path, typer.Argument(metavar="ENGINE", help="What `build` wrote.")],
    manifest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: ENGINE.json.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The model that it should be made from.")
    ] = None,
    spec: SpecOption = None,
    project: ProjectOption = None,
    library: Libraries = None,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Compare an engine, and this installation, with the engine's manifest.

    A model, specs and libraries are compared if they are given. TensorRT is not needed.
    """
    from safe_plugins.engine import _pipeline

    report = _pipeline.check_engine(
        engine, manifest, model, spec or (), library or [], project or ()
    )
    finish(report, report_format)


@contextmanager
def _cleaning_up_if_stopped() -> Iterator[None]:
    """By default these signals end Python at once, leaving the builder and half-written files."""
    stops = (signal.SIGTERM, signal.SIGHUP)
    fatal = [number for number in stops if signal.getsignal(number) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, frame: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _progress(step: str) -> None:
    from safe_plugins.reports.terminal import show, styled

    show([styled(step, "dim")], stderr=True)
