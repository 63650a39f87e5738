"""The commands that lead to an engine."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from safe_plugins.cli.models import model_command, open_pipeline, safe_option
from safe_plugins.cli.options import PATH, finish, format_option, project_option, spec_option

_output_option = click.option(
    "--output", "-o", type=PATH, required=True, metavar="FILE", help="What to write."
)
_accept_option = click.option(
    "--accept-unproved", is_flag=True, help="Go on when something is unproved."
)
_library_option = click.option(
    "--library",
    "libraries",
    type=PATH,
    multiple=True,
    metavar="LIB.so",
    help="A plugin library to load. Repeatable.",
)


@model_command
@_output_option
@_accept_option
@safe_option
@format_option
def rewrite(
    output: Path, accept_unproved: bool, safe: bool, report_format: str, **model: Any
) -> None:
    """Check a model, then write it with plugin nodes.

    Each node that stays as it was is listed with the reason. TensorRT is not needed.
    """
    with _cleaning_up_if_stopped():
        report = open_pipeline(**model).rewrite(output, accept_unproved, safe)
    finish(report, report_format)


@model_command
@_output_option
@_accept_option
@_library_option
@format_option
def build(
    output: Path, accept_unproved: bool, libraries: Sequence[Path], report_format: str, **model: Any
) -> None:
    """Check a model, rewrite it, and build a TensorRT engine.

    Writes the engine and its manifest, FILE.json. A model that fails its check gives neither.
    """
    with _cleaning_up_if_stopped():
        report = open_pipeline(**model).build(output, accept_unproved, libraries, _progress)
    finish(report, report_format)


@click.command(epilog="ENGINE is what `build` wrote.")
@click.argument("engine", type=PATH)
@click.option("--manifest", type=PATH, metavar="FILE", help="Default: ENGINE.json.")
@click.option("--model", type=PATH, metavar="FILE", help="The model that it should be made from.")
@spec_option
@project_option
@_library_option
@format_option
def check_engine(
    engine: Path,
    manifest: Path | None,
    model: Path | None,
    specs: Sequence[Path],
    projects: Sequence[Path],
    libraries: Sequence[Path],
    report_format: str,
) -> None:
    """Compare an engine, and this installation, with the engine's manifest.

    A model, specs and libraries are compared if they are given. TensorRT is not needed.
    """
    from safe_plugins.engine import _pipeline

    report = _pipeline.check_engine(engine, manifest, model, specs, libraries, projects)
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
