"""The options that commands share, and the writing of a report in the format asked for."""

from __future__ import annotations

from pathlib import Path
from typing import NoReturn

import click

from safe_plugins.engine import Report

PATH = click.Path(path_type=Path)

format_option = click.option(
    "--format",
    "report_format",
    type=click.Choice(["text", "json", "sarif", "junit"]),
    default="text",
    help="How to write the report.",
)
spec_option = click.option(
    "--spec",
    "specs",
    type=PATH,
    multiple=True,
    help="A spec file or folder of your own. Repeatable.",
)
project_option = click.option(
    "--project",
    "projects",
    type=PATH,
    multiple=True,
    metavar="BUILD",
    help="The build folder of a project from `new`. Repeatable.",
)


def finish(report: Report, report_format: str) -> NoReturn:
    if report_format == "text":
        from safe_plugins.reports import terminal, text

        terminal.show(text.render(report))
    else:
        from safe_plugins.reports import json, junit, sarif

        writers = {"json": json.render, "sarif": sarif.render, "junit": junit.render}
        print(writers[report_format](report))
    raise SystemExit(report.exit_status)
