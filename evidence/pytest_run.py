"""Runs pytest in another process, and reads what pytest_plugin.py recorded there."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evidence.context import ROOT, StepContext
from evidence.outcome import Table


@dataclass(frozen=True)
class Result:
    name: str
    outcome: str  # passed, failed or not run
    properties: Sequence[tuple[str, Any]] = ()  # pytest's user properties
    reason: str = ""  # why it was skipped

    def recorded(self, name: str) -> list[Any]:
        return [value for key, value in self.properties if key == name]


@dataclass(frozen=True)
class PytestRun:
    status: int
    output: str
    results: Sequence[Result] = ()  # a process that a sanitizer stopped leaves none

    def count(self, outcome: str, prefix: str = "") -> int:
        return sum(test.outcome == outcome for test in self.results if test.name.startswith(prefix))

    def recorded(self, name: str) -> list[Any]:
        return [value for test in self.results for value in test.recorded(name)]

    @property
    def passed(self) -> bool:
        return self.status == 0 and self.count("passed") > 0


def run_pytest(
    context: StepContext,
    *arguments: str,
    variables: Mapping[str, str] | None = None,
    cwd: Path = ROOT,
) -> PytestRun:
    path = context.records / f"tests-{len(list(context.records.glob('tests-*'))) + 1}.json"
    plugins = "-p", "evidence.pytest_plugin", f"--results-file={path}", "-p", "no:cacheprovider"
    # A sanitizer writes to the descriptor as it stops the process, so pytest must not hold it.
    command = sys.executable, "-m", "pytest", *plugins, "-qrfs", "--tb=short", "--capture=sys"
    done = context.run(*command, *arguments, variables=variables, cwd=cwd, check=False)
    results = [Result(**test) for test in json.loads(path.read_bytes())] if path.exists() else []
    results.sort(key=lambda test: test.name)
    return PytestRun(done.returncode, done.stdout + done.stderr, results)


def failure_tables(runs: Iterable[PytestRun]) -> list[Table]:
    rows = [(test.name,) for run in runs for test in run.results if test.outcome == "failed"]
    return [Table("Failed tests", ("Test",), rows)] if rows else []
