from evidence.pytest_run import PytestRun, Result
from evidence.steps.manual import judge

RAN = Result("t[a.md]", "passed", [("block", "a.md:3"), ("stand-in", "`make test`: planned")])
SKIPPED = Result("t[a.md+gpu]", "not run", reason="no GPU")


def test_what_did_not_run_is_listed():
    outcome = judge(PytestRun(0, "", [RAN, SKIPPED]))
    assert (outcome.passed, outcome.figures["blocks"]) == (True, 1)
    assert outcome.left_out == ["`make test`: planned", "a.md+gpu: no GPU"]


def test_one_failed_test_fails_the_step():
    outcome = judge(PytestRun(1, "", [RAN, Result("t", "failed")]))
    assert not outcome.passed
    assert outcome.tables[-1].rows == [("t",)]


def test_a_run_of_no_block_fails():
    assert not judge(PytestRun(0, "", [Result("t", "passed"), SKIPPED])).passed
