"""The whole test suite runs, and each requirement of `docs/requirements.md` is traced to the tests
that are marked as verifying it. A requirement has passed if none of its tests failed and at least
one passed. A test that is skipped counts for nothing, and its reason is listed.

The trace shows which tests concern a requirement. It does not show that they are enough: that
page names the steps that complete some requirements, and others measure the tests' strength.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from evidence.context import ROOT, StepContext
from evidence.outcome import Outcome, Table
from evidence.pytest_run import PytestRun, Result, run_pytest

TITLE = "Requirements and tests"

PAGE = ROOT / "docs" / "requirements.md"
_OUTCOMES = ("passed", "failed", "not run")
_COUNTS = ("Tests passed", "Failed", "Not run")

# A test with one of these marks does not run in CI, so it cannot be a requirement's only test.
_NOT_IN_CI = {"gpu", "torch", "slow", "skip", "xfail"}


def run(context: StepContext) -> Outcome:
    suite = run_pytest(context, "-n", "auto", "--dist", "worksteal", "--capture=fd")
    return judge(read_requirements(PAGE.read_text("utf-8")), suite)


def read_requirements(page: str) -> dict[str, str]:
    rows = re.findall(r"(?m)^\| *([A-Z]+-\d+) *\| *(.*?) *\|$", page)
    if repeated := [name for name, count in Counter(name for name, _ in rows).items() if count > 1]:
        raise ValueError(f"{repeated[0]} identifies two requirements")
    return dict(rows)


def tracing_gaps(stated: Mapping[str, str], tests: Sequence[Result]) -> list[str]:
    in_ci = [test for test in tests if _NOT_IN_CI.isdisjoint(test.recorded("mark"))]
    tested = {name for test in in_ci for name in test.recorded("verifies")}
    untested = [f"{name} has no test that runs in CI" for name in stated if name not in tested]
    unknown = {
        f"{_function(test)} verifies {name}, which is not a requirement"
        for test in tests
        for name in test.recorded("verifies")
        if name not in stated
    }
    return untested + sorted(unknown)


def judge(stated: Mapping[str, str], suite: PytestRun) -> Outcome:
    tests = suite.results
    traced = {
        name: [test for test in tests if name in test.recorded("verifies")] for name in stated
    }
    unverified = [name for name in stated if _outcome(traced[name]) != "passed"]
    problems = [
        *tracing_gaps(stated, tests),
        *(f"{test.name} failed" for test in tests if test.outcome == "failed"),
        *([f"pytest exited with {suite.status}"] if suite.status else []),
    ]
    passed, failed, skipped = _counts(tests)
    reasons = Counter(test.reason for test in tests if test.outcome == "not run")
    verified = len(stated) - len(unverified)
    return Outcome(
        passed=not problems and passed > 0,
        summary=f"{verified} of {len(stated)} requirements passed their tests. "
        f"{passed:,} tests passed, {failed:,} failed and {skipped:,} did not run.",
        figures={
            "requirements": len(stated),
            "requirements_passed": verified,
            "tests_passed": passed,
            "tests_failed": failed,
            "tests_not_run": skipped,
        },
        tables=[
            Table("Problems", ["Problem"], [[problem] for problem in problems]),
            Table(
                "Requirements",
                ["Identifier", "Requirement", "Verdict", *_COUNTS],
                [
                    [name, text, _outcome(traced[name]), *_counts(traced[name])]
                    for name, text in stated.items()
                ],
            ),
            Table(
                "Each requirement's tests",
                ["Identifier", "Test", *_COUNTS],
                [
                    [name, function, *_counts(list(cases))]
                    for name in stated
                    for function, cases in groupby(traced[name], _function)
                ],
            ),
        ],
        left_out=[f"{count} of the tests: {reason}" for reason, count in reasons.most_common()],
    )


def _function(test: Result) -> str:
    return test.name.partition("[")[0]


def _outcome(tests: Sequence[Result]) -> str:
    passed, failed, _ = _counts(tests)
    return "failed" if failed else "passed" if passed else "not run"


def _counts(tests: Sequence[Result]) -> list[int]:
    return [sum(test.outcome == outcome for test in tests) for outcome in _OUTCOMES]
