"""The options that commands share, and the writing of a report in the format asked for."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, NoReturn

import typer

from checkers.enums import StrEnum
from safe_plugins.engine import Report


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    JUNIT = "junit"


FormatOption = Annotated[ReportFormat, typer.Option("--format", help="How to write the report.")]
SpecOption = Annotated[
    list[Path] | None,
    typer.Option("--spec", metavar="PATH", help="A spec file or folder of your own. Repeatable."),
]
ProjectOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--project", metavar="BUILD", help="The build folder of a project from `new`. Repeatable."
    ),
]


def finish(report: Report, report_format: ReportFormat) -> NoReturn:
    if report_format is ReportFormat.TEXT:
        from safe_plugins.reports import terminal, text

        terminal.show(text.render(report))
    else:
        from safe_plugins.reports import json, junit, sarif

        writers = {"json": json.render, "sarif": sarif.render, "junit": junit.render}
        print(writers[report_format](report))
    raise typer.Exit(report.exit_status)
