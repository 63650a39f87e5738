"""The whole test suite runs, and each requirement of `docs/requirements.md` is traced to the tests
that are marked as verifying it. A requirement has passed if none of its tests failed and at least
one passed. A test that is skipped counts for nothing, and its reason is listed.

The trace shows which tests bear on a requirement. It does not show that they are enough: that
page names the steps that complete some requirements, and others measure the tests' strength.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from evidence import requirements
from evidence.outcome import Outcome, Table
from evidence.requirements import TracedTest, outcome_of
from evidence.workshop import Workshop

TITLE = "Requirements and tests"
_OUTCOMES = ("passed", "failed", "not run")
_COUNTS = ("Tests passed", "Failed", "Not run")


def run(workshop: Workshop) -> Outcome:
    trace = workshop.records / "tests.json"
    command = [*requirements.traced_pytest(trace), "-n", "auto", "--dist", "worksteal"]
    status = workshop.run(*command, check=False).returncode
    stated = requirements.read_requirements(requirements.PAGE.read_text("utf-8"))
    return judge(stated, requirements.read_trace(trace), status)


def judge(stated: Mapping[str, str], tests: Sequence[TracedTest], status: int) -> Outcome:
    """`status` is pytest's, which also tells of a module that could not be collected."""
    traced = {name: [test for test in tests if name in test.verifies] for name in stated}
    unverified = [name for name in stated if outcome_of(traced[name]) != "passed"]
    problems = [
        *requirements.gaps(stated, tests),
        *(f"{test.name} failed" for test in tests if test.outcome == "failed"),
        *([f"pytest exited with {status}"] if status else []),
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
                    [name, text, outcome_of(traced[name]), *_counts(traced[name])]
                    for name, text in stated.items()
                ],
            ),
            Table(
                "Each requirement's tests",
                ["Identifier", "Test", *_COUNTS],
                [
                    [name, function, *_counts(list(cases))]
                    for name in stated
                    for function, cases in groupby(traced[name], lambda test: test.function)
                ],
            ),
        ],
        left_out=[f"{count} of the tests: {reason}" for reason, count in reasons.most_common()],
    )


def _counts(tests: Sequence[TracedTest]) -> list[int]:
    return [sum(test.outcome == outcome for test in tests) for outcome in _OUTCOMES]
