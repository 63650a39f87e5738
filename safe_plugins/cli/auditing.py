"""The command that inspects binaries."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from safe_plugins.cli.options import PATH, finish, format_option
from safe_plugins.engine import Report


@click.command(epilog="Without LIB.so, the installed kernel libraries are read.")
@click.argument("paths", type=PATH, nargs=-1, metavar="[LIB.so]...")
@format_option
def audit(paths: Sequence[Path], report_format: str) -> None:
    """Find calls that safe-runtime code must not make, in ELF libraries.

    They are heap, exception, abort, lock, I/O and loader calls, and CUDA's allocations, copies and
    waits. A library is read, and never loaded.
    """
    from safe_plugins.audit._job import audit_libraries
    from safe_plugins.reports import audits, terminal

    results = audit_libraries(paths)
    if report_format == "text":
        terminal.show(audits.lines(results, is_installation=not paths))
    findings = [finding for result in results for finding in result.findings]
    files = [result.library.path for result in results]
    finish(Report("audit", findings, files, facts=audits.facts(results)), report_format)
