"""The commands that are about contracts."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from checkers import Registry, SpecError, default_specs, load_specs
from checkers.enums import StrEnum
from safe_plugins.cli.options import FormatOption, ReportFormat, SpecOption, finish
from safe_plugins.engine import Report


class ListFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


ListFormatOption = Annotated[ListFormat, typer.Option("--format", help="How to write it.")]


def lint(
    paths: Annotated[list[Path], typer.Argument(metavar="SPEC...", help="Spec files or folders.")],
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Find defects in spec files, NVIDIA's or your own.

    Warnings do not change the exit status.
    """
    from checkers import lint as linter
    from checkers.registry import spec_files

    files = list(dict.fromkeys(file for path in paths for file in spec_files(path)))
    findings = [finding for file in files for finding in linter.lint(file)]
    finish(Report("lint", findings, files), report_format)


def _contracts(paths: list[Path] | None) -> Registry:
    return load_specs(*paths or (), base=default_specs())


def list_plugins(spec: SpecOption = None, list_format: ListFormatOption = ListFormat.TEXT) -> None:
    """List the plugins that have a contract, and say which have kernels here."""
    from safe_plugins.reports import contracts, json, terminal

    specs = _contracts(spec)
    if list_format is ListFormat.JSON:
        print(json.document("list", {"plugins": list(map(contracts.summary, specs))}))
    else:
        terminal.show(contracts.listing(specs))


def describe(
    plugin: Annotated[str, typer.Argument(metavar="PLUGIN", help="A name that `list` shows.")],
    spec: SpecOption = None,
    list_format: ListFormatOption = ListFormat.TEXT,
) -> None:
    """Show a plugin's contract, in each of its versions."""
    from safe_plugins.reports import contracts, json, terminal

    registry = _contracts(spec)
    specs = registry.named(plugin)
    if not specs:
        raise SpecError(registry.explain_missing(plugin, version=""))
    if list_format is ListFormat.JSON:
        print(json.document("describe", {"plugins": list(map(contracts.facts, specs))}))
    else:
        gap = terminal.styled("")
        terminal.show(
            [line for text in map(contracts.description, specs) for line in (gap, *text)][1:]
        )
