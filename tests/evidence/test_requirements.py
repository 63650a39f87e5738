import pytest

from evidence.context import ROOT, StepContext
from evidence.pytest_run import PytestRun, run_pytest
from evidence.steps.requirements import PAGE, judge, read_requirements, tracing_gaps

STATED = {"A-1": "Passes.", "A-2": "Fails.", "A-3": "Is skipped.", "A-4": "Has no test."}
SUITE = """
import pytest

pytestmark = pytest.mark.filterwarnings("ignore")

@pytest.fixture
def broken_afterwards():
    yield
    raise OSError

@pytest.mark.verifies("A-1", "A-2")
@pytest.mark.parametrize("case", [1, pytest.param(2, marks=pytest.mark.skip("no tool"))])
def test_passes(case): ...

@pytest.mark.verifies("A-2")
def test_fails_in_teardown(broken_afterwards): ...

@pytest.mark.verifies("A-3", "B-9")
@pytest.mark.skip("no device")
def test_is_skipped(): ...
"""


def test_every_requirement_has_a_test_and_every_mark_a_requirement(tmp_path):
    suite = run_pytest(StepContext(tmp_path, tmp_path), "--collect-only", "-qq")
    stated = read_requirements(PAGE.read_text())

    assert suite.status == 0, suite.output
    assert stated
    assert tracing_gaps(stated, suite.results) == []


@pytest.mark.verifies("TOOL-7")
@pytest.mark.parametrize("options", [[], ["-n", "1"]], ids=["alone", "with workers"])
def test_a_requirement_has_the_outcome_of_its_tests(tmp_path, options):
    (tmp_path / "test_suite.py").write_text(SUITE)
    (tmp_path / "test_other.py").write_text(
        "import pytest; pytest.importorskip('z', reason='no z')"
    )

    context, variables = StepContext(tmp_path, tmp_path), {"PYTHONPATH": str(ROOT)}
    outcome = judge(STATED, run_pytest(context, *options, variables=variables, cwd=tmp_path))

    problems, statuses, _ = (table.rows for table in outcome.tables)
    assert not outcome.passed
    assert [row[2:] for row in statuses] == [
        ["passed", 1, 0, 1],
        ["failed", 1, 1, 1],
        ["not run", 0, 0, 1],
        ["not run", 0, 0, 0],
    ]
    assert [problem for (problem,) in problems] == [
        "A-3 has no test that runs in CI",
        "A-4 has no test that runs in CI",
        "test_suite.py::test_is_skipped verifies B-9, which is not a requirement",
        "test_suite.py::test_fails_in_teardown failed",
        "pytest exited with 1",
    ]
    assert sorted(outcome.left_out) == [f"1 of the tests: no {x}" for x in ("device", "tool", "z")]


def test_a_run_of_no_tests_does_not_pass():
    assert not judge({}, PytestRun(0, "")).passed


def test_an_identifier_cannot_be_used_twice():
    with pytest.raises(ValueError, match="A-1 identifies two"):
        read_requirements("| A-1 | One. |\n| A-1 | Another. |\n")
