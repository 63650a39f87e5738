import shutil
from pathlib import Path

import pytest

from evidence.condition_coverage import Condition, Copy, Coverage, Span
from evidence.context import StepContext
from evidence.pytest_run import PytestRun, Result
from evidence.steps import mcdc

PASSED = PytestRun(0, "", [Result("test", "passed")])
PROGRAM = """
#define RETURN_IF(test) if (test) return 1
int whole(bool a, bool b) { return a && b; }
int masked(bool c, bool d) { return c || d; }
int single(int e) { return e > 0 ? 1 : 2; }
template <class T> int halves(T f) { return f ? 1 : 2; }
template <class T> int once(T g) { return g ? 1 : 2; }
template <bool kOn> int constant(bool h, bool i) { return (kOn && h) || i; }
int macros(bool j, bool k) {
  RETURN_IF(j);
  RETURN_IF(k);
  return 0;
}
int idle(bool l) { return l ? 1 : 2; }
int nested(bool m, bool n) { return m && whole(m || n, n); }
int main() {
  whole(true, true), whole(true, false), whole(false, true);
  masked(true, false), masked(false, true);
  single(1);
  halves(1), halves(0L);
  once(1), once(0), once(1L);
  constant<true>(true, false), constant<true>(false, false), constant<true>(false, true);
  macros(true, false), macros(false, false);
}
"""


def group(target, compound, single):
    """Each is a list of whether a condition is covered."""
    place = Span(Path(__file__), (1, 1), (1, 7))
    conditions = [
        Condition(place, place, flags is compound, [Copy(True, flag, flag)])
        for flags in (compound, single)
        for flag in flags
    ]
    return mcdc.Group("key", "Code", target, Coverage(conditions, [], []))


@pytest.mark.parametrize(
    ("target", "compound", "single", "passes"),
    [
        (100, [True], [True], True),
        (100, [True], [True] * 5000 + [False], False),
        (90, [True] * 9 + [False], [True], True),
        (90, [True] * 8 + [False], [True] * 100, False),
        (90, [], [], False),
    ],
)
def test_both_figures_must_reach_the_target(target, compound, single, passes):
    outcome = mcdc.judge([group(target, compound, single)], [PASSED], [])
    assert outcome.passed == passes
    listed = [row for table in outcome.tables if "not covered" in table.title for row in table.rows]
    gap = ("tests/evidence/test_mcdc.py", 1, "import", "never false")
    assert listed == [gap] * (compound + single).count(False)


def test_full_coverage_does_not_excuse_failed_tests_or_a_skipped_decision():
    groups = [group(100, [True], [True])]
    assert not mcdc.judge(groups, [PASSED, PytestRun(1, "")], []).passed
    assert not mcdc.judge(groups, [PASSED], [("a.cpp:1:1", "unsupported")]).passed


@pytest.mark.skipif(
    not (shutil.which("clang++-19") and shutil.which("llvm-cov-19")),
    reason="clang 19 and llvm-cov 19 are not installed",
)
def test_planted_gaps_are_found(tmp_path):
    context, source, program = StepContext(tmp_path, tmp_path), tmp_path / "a.cpp", tmp_path / "a"
    source.write_text(PROGRAM)
    warnings = context.run("clang++-19", *mcdc.INSTRUMENTED, source, "-o", program).stderr
    context.run(program, variables={"LLVM_PROFILE_FILE": f"{tmp_path}/a.profraw"})
    coverage = mcdc.measure(context, program, tmp_path)

    [(place, _)] = mcdc.unsupported_decisions(warnings)
    assert "a.cpp:15:" in place
    measured = [item for item in coverage.conditions if item.site.start[0] != 15]
    assert [item.place.text() for item in measured if item.is_covered] == [*"abghi", "test"]
    assert {
        (item.site.start[0], item.place.text()): item.gap
        for item in measured
        if not item.is_covered
    } == {
        (4, "c"): "no independence pair",
        (4, "d"): "never false",
        (5, "e > 0"): "never false",
        (6, "f"): "not both ways in one copy",
        (11, "test"): "never true",
        (14, "l"): "never reached",
    }
    assert [item.text() for item in coverage.constant_decisions] == ["(kOn && h) || i"]
    assert [item.start[0] for item in coverage.unexecuted_functions] == [14, 15]
