"""Finds defects in spec files: NVIDIA's as they stand, ours, and users' own."""

from __future__ import annotations

import time
from os import PathLike
from pathlib import Path

from checkers.dialect.reader import read_spec_file
from checkers.findings import Finding, SpecError
from checkers.lint.contradictions import find_contradictions
from checkers.lint.gaps import find_gaps
from checkers.registry import spec_files

__all__ = ["lint"]


def lint(path: str | PathLike[str], *, time_limit: float = 10.0) -> tuple[Finding, ...]:
    """Every finding in a file, or in the YAML files of a folder, by file and line.

    Raises OSError for a file that cannot be opened, and SpecError for a folder with no spec.
    `time_limit` bounds the search for valid calls, in seconds for each file.
    """
    return tuple(found for file in spec_files(path) for found in _lint_file(file, time_limit))


def _lint_file(file: Path, time_limit: float) -> list[Finding]:
    try:
        contents = read_spec_file(file)
    except SpecError as error:
        return [error.finding]
    deadline = time.monotonic() + time_limit
    findings = list(contents.findings)
    for spec in contents.specs:
        findings += [*find_contradictions(spec, deadline), *find_gaps(spec)]
    # Versions that share a block through an alias also share its defects.
    distinct = {(found.place, found.code, found.message): found for found in findings}
    return sorted(distinct.values(), key=lambda found: found.place.line or 0)
