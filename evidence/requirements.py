"""Holds the requirements and the tests' marks against each other."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evidence.workshop import ROOT

PAGE = ROOT / "docs" / "requirements.md"

# A test with one of these marks does not run in CI, so it cannot be a requirement's only test.
_NOT_IN_CI = {"gpu", "torch", "slow", "skip", "xfail"}


@dataclass(frozen=True)
class TracedTest:
    name: str
    verifies: Sequence[str]
    marks: Sequence[str]
    outcome: str  # passed, failed or not run
    reason: str  # why it was skipped

    @property
    def function(self) -> str:
        return self.name.partition("[")[0]


def read_requirements(page: str) -> dict[str, str]:
    rows = re.findall(r"(?m)^\| *([A-Z]+-\d+) *\| *(.*?) *\|$", page)
    if repeated := [name for name, count in Counter(name for name, _ in rows).items() if count > 1]:
        raise ValueError(f"{repeated[0]} identifies two requirements")
    return dict(rows)


def traced_pytest(trace: Path) -> list[str]:
    """The start of a command that leaves a trace."""
    return [sys.executable, "-m", "pytest", "-q", "-p", "evidence.tracing", f"--trace-file={trace}"]


def read_trace(trace: Path) -> list[TracedTest]:
    tests = [TracedTest(**entry) for entry in json.loads(trace.read_bytes())]
    return sorted(tests, key=lambda test: test.name)


def gaps(requirements: Mapping[str, str], tests: Sequence[TracedTest]) -> list[str]:
    in_ci = {name for test in tests if _NOT_IN_CI.isdisjoint(test.marks) for name in test.verifies}
    untested = [f"{name} has no test that runs in CI" for name in requirements if name not in in_ci]
    unknown = {
        f"{test.function} verifies {name}, which is not a requirement"
        for test in tests
        for name in test.verifies
        if name not in requirements
    }
    return untested + sorted(unknown)


def outcome_of(tests: Iterable[TracedTest]) -> str:
    outcomes = {test.outcome for test in tests}
    return next((outcome for outcome in ("failed", "passed") if outcome in outcomes), "not run")
