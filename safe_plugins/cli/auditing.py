"""The command that inspects binaries."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from safe_plugins.cli.options import FormatOption, ReportFormat, finish
from safe_plugins.engine import Report


def audit(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[LIB.so...]", help="By default, the installed kernel libraries."),
    ] = None,
    report_format: FormatOption = ReportFormat.TEXT,
) -> None:
    """Find calls that safe-runtime code must not make, in ELF libraries.

    They are heap, exception, abort, lock, I/O and loader calls, and CUDA's allocations, copies and
    waits. A library is read, and never loaded.
    """
    from safe_plugins.audit._job import audit_libraries
    from safe_plugins.reports import audits, terminal

    results = audit_libraries(paths)
    if report_format is ReportFormat.TEXT:
        terminal.show(audits.lines(results, is_installation=not paths))
    findings = [finding for result in results for finding in result.findings]
    files = [result.library.path for result in results]
    finish(Report("audit", findings, files, facts=audits.facts(results)), report_format)
