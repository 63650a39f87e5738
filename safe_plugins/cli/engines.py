"""The commands that lead to an engine."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from checkers import Registry
from checkers.registry import spec_files
from safe_plugins.cli.models import ModelArgument, TimeLimit, open_model
from safe_plugins.cli.options import FormatOption, ReportFormat, SpecOption, finish
from safe_plugins.onnx.analysis.results import DEFAULT_TIME_LIMIT, ModelResult
from safe_plugins.onnx.ir.profile import Profile
from safe_plugins.reports.report import Product, Report

if TYPE_CHECKING:
    from safe_plugins.onnx.ir.graph import Model
    from safe_plugins.onnx.rewrite.rewriting import Rewrite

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
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Check a model, then write it with plugin nodes.

    Each node that stays as it was is listed with the reason. TensorRT is not needed.
    """
    from safe_plugins.onnx.ir.saving import save_model

    opened = open_model(context, path, spec)
    done = _checked_rewrite("rewrite", *opened, time_limit, accept_unproved, report_format)
    with _cleaning_up_if_stopped():
        written = save_model(done.proto, done.source, output, _spec_files(spec))
    finish(_report("rewrite", done, written), report_format)


def build(
    context: typer.Context,
    path: ModelArgument,
    output: Output,
    accept_unproved: AcceptUnproved = False,
    spec: SpecOption = None,
    library: Libraries = None,
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Check a model, rewrite it, and build a TensorRT engine.

    Writes the engine and its manifest, FILE.json. A model that fails its check gives neither.
    """
    from safe_plugins.engine._build import BuildRefusedError, build_engine
    from safe_plugins.engine._sources import snapshot
    from safe_plugins.onnx.ir.saving import weight_files

    specs, libraries = _spec_files(spec), library or []
    as_checked = snapshot([*specs, *libraries])
    opened = model, _, registry = open_model(context, path, specs)
    weights = weight_files(model)
    as_checked |= snapshot(weights)
    _progress("checking")
    done = _checked_rewrite("build", *opened, time_limit, accept_unproved, report_format)
    sources = {"model": [path, *weights], "specs": specs, "libraries": libraries}
    try:
        with _cleaning_up_if_stopped():
            result, written = build_engine(done, registry, output, sources, as_checked, _progress)
    except BuildRefusedError as error:
        _stop("build", error.result, report_format)
    finish(_report("build", replace(done, result=result), written), report_format)


def check_engine(
    engine: Annotated[Path, typer.Argument(metavar="ENGINE", help="What `build` wrote.")],
    manifest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: ENGINE.json.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The model that it should be made from.")
    ] = None,
    spec: SpecOption = None,
    library: Libraries = None,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Compare an engine, and this installation, with the engine's manifest.

    A model, specs and libraries are compared if they are given. TensorRT is not needed.
    """
    from safe_plugins.engine import _manifest as manifests
    from safe_plugins.engine._sources import files_of

    model_files = []
    if model:
        from safe_plugins.onnx.ir.reading import read_model
        from safe_plugins.onnx.ir.saving import source_files

        model_files = source_files(read_model(model))
    sources = {"model": model_files, "specs": _spec_files(spec), "libraries": library or []}
    findings = manifests.check_engine(engine, manifest or manifests.path_of(engine), sources)
    named = (Path(finding.place.file) for finding in findings if finding.place.file)
    files = list(dict.fromkeys((engine, *files_of(sources), *named)))
    finish(Report("check-engine", findings, files), report_format)


def _spec_files(paths: list[Path] | None) -> list[Path]:
    return [file for path in paths or () for file in spec_files(path)]


def _checked_rewrite(
    command: str,
    model: Model,
    profiles: list[Profile],
    registry: Registry,
    time_limit: int,
    accept_unproved: bool,
    report_format: ReportFormat,
) -> Rewrite:
    """Ends the command if the check does not let it go on."""
    from safe_plugins.onnx.analysis.several_profiles import check_profiles
    from safe_plugins.onnx.rewrite.rewriting import may_proceed, rewrite_model

    result = check_profiles(model, profiles, registry, time_limit)
    if not may_proceed(result, accept_unproved):
        _stop(command, result, report_format)
    return rewrite_model(model, result, accept_unproved=accept_unproved, inline=command == "build")


def _stop(command: str, result: ModelResult, report_format: ReportFormat) -> NoReturn:
    finish(replace(Report.of_model(command, result), product=Product()), report_format)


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


def _report(command: str, done: Rewrite, written: list[Path]) -> Report:
    product = Product(written, done.rewritten, done.left)
    return replace(Report.of_model(command, done.result), product=product)


def _progress(step: str) -> None:
    from safe_plugins.reports.terminal import show, styled

    show([styled(step, "dim")], stderr=True)
