"""Fuzzes a plugin against its spec from a test. `safe-plugins fuzz` does the same from a shell."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

__all__ = ["assert_conforms"]


def assert_conforms(
    spec: str | PathLike[str],
    library: str | PathLike[str],
    *,
    plugin: str | None = None,
    cases: int = 300,
    seed: int = 0,
) -> None:
    """Raises AssertionError, with the smallest case of each fault, unless the two agree.

    `library` is a plugin library or a Python plugin module. It is loaded in another process.
    `plugin` picks one of several specs. The same arguments give the same cases.
    """
    from checkers import Severity
    from safe_plugins.fuzz._job import fuzz
    from safe_plugins.fuzz._settings import Settings

    __tracebackhide__ = True  # pytest then shows the caller's line
    if cases < 1:
        raise ValueError(f"cases is {cases}, but must be at least 1")
    results = list(fuzz(Settings(seed, cases=cases), plugin, Path(spec), Path(library)))
    findings = [finding for result in results for finding in result.findings]
    if any(finding.severity is not Severity.WARNING for finding in findings):
        gaps = [f"  {gap}" for result in results for gap in result.not_exercised]
        raise AssertionError("\n".join([*map(str, findings), "Not exercised:", *gaps]))
