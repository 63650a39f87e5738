"""The command that starts a plugin of the user's own."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from safe_plugins.cli.options import PATH


@click.command(epilog="SPEC.yaml is the plugin's contract.")
@click.argument("spec", type=PATH, metavar="SPEC.yaml")
@click.option(
    "--output", "-o", type=PATH, required=True, metavar="DIR", help="The project's folder."
)
def new(spec: Path, output: Path) -> None:
    """Write a CMake project for a plugin of your own.

    You write its kernels and a NumPy reference. All else is generated from the spec at each build.
    No file is ever replaced.
    """
    from safe_plugins.reports.terminal import show, styled
    from safe_plugins.scaffold._new import write_project

    written = write_project(spec, output)
    source, build = (shlex.quote(str(path)) for path in (output, output / "build"))
    lines = [
        *(f"wrote {path}" for path in written),
        "Write reference.py, cpu.cpp and cuda.cu, and edit the spec in that folder. Then:",
        f"  cmake -S {source} -B {build}",
        f"  cmake --build {build} --parallel",
        f"  ctest --test-dir {build} --output-on-failure",
    ]
    show(map(styled, lines))
