"""The commands that are about contracts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from checkers import SpecError, default_specs, load_specs
from safe_plugins.cli.options import PATH, finish, format_option, spec_option
from safe_plugins.engine import Report

_list_format_option = click.option(
    "--format",
    "list_format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="How to write it.",
)


@click.command(epilog="Each SPEC is a spec file or a folder.")
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="SPEC...")
@format_option
def lint(paths: Sequence[Path], report_format: str) -> None:
    """Find defects in spec files, NVIDIA's or your own.

    Warnings do not change the exit status.
    """
    from checkers import lint as linter
    from checkers.registry import spec_files

    files = list(dict.fromkeys(file for path in paths for file in spec_files(path)))
    findings = [finding for file in files for finding in linter.lint(file)]
    finish(Report("lint", findings, files), report_format)


@click.command("list")
@spec_option
@_list_format_option
def list_plugins(specs: Sequence[Path], list_format: str) -> None:
    """List the plugins that have a contract, and say which have kernels here."""
    from safe_plugins.reports import contracts, json, terminal

    registry = load_specs(*specs, base=default_specs())
    if list_format == "json":
        print(json.document("list", {"plugins": list(map(contracts.summary, registry))}))
    else:
        terminal.show(contracts.listing(registry))


@click.command(epilog="PLUGIN is a name that `list` shows.")
@click.argument("plugin")
@spec_option
@_list_format_option
def describe(plugin: str, specs: Sequence[Path], list_format: str) -> None:
    """Show a plugin's contract, in each of its versions."""
    from safe_plugins.reports import contracts, json, terminal

    registry = load_specs(*specs, base=default_specs())
    versions = registry.named(plugin)
    if not versions:
        raise SpecError(registry.explain_missing(plugin, version=""))
    if list_format == "json":
        print(json.document("describe", {"plugins": list(map(contracts.facts, versions))}))
    else:
        gap = terminal.styled("")
        terminal.show(
            [line for text in map(contracts.description, versions) for line in (gap, *text)][1:]
        )
