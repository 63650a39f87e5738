"""The step on a tiny package, with a weak test, a strong one and a broken one."""

import subprocess

import pytest

from evidence.context import StepContext
from evidence.steps import mutation

pytest.importorskip("mutmut", reason="mutmut comes with the dev extra")

SOURCE = """\
LIMIT = 3


def count_to(most):
    count = 0
    while count < most:
        count += 1
    return count


# A comment and a decorator come before the line of `def`.
@(lambda function: function)
def is_even(number):
    return not number & 1
"""
WEAK = "assert sums.count_to(0) == 0"
STRONG = """assert [sums.count_to(n) for n in (0, sums.LIMIT)] == [0, 3]
    assert [sums.is_even(n) for n in (0, 1)] == [True, False]"""


@pytest.fixture
def run_step(tmp_path):
    def run(test):
        files = {
            "toy/__init__.py": "",
            "toy/sums.py": SOURCE,
            "tests/toy/test_sums.py": f"from toy import sums\n\ndef test_it():\n    {test}\n",
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return mutation.score(mutation.mutate(StepContext(tmp_path, tmp_path), "toy"))

    return run


def test_a_weak_test_fails_the_step(run_step):
    outcome = run_step(WEAK)
    assert not outcome.passed
    survivors = outcome.tables[-1].rows
    assert ("toy/sums.py", 1, "LIMIT = 3", "LIMIT = 4") in survivors
    assert ("toy/sums.py", 14, "return not number & 1", "return number & 1") in survivors
    assert outcome.figures["survived"] == len(survivors) == 9


def test_a_strong_test_passes_it_and_endless_loops_are_counted_apart(run_step):
    outcome = run_step(STRONG)
    assert (outcome.passed, outcome.figures["survived"], outcome.figures["timed_out"]) == (
        True,
        0,
        2,
    )


def test_a_test_that_fails_anyway_kills_nothing(run_step, tmp_path):
    with pytest.raises(subprocess.CalledProcessError):
        run_step("assert sums.LIMIT == 4")
    assert "test_it fails on the unchanged code" in (tmp_path / "log.txt").read_text()


def test_no_mutants_is_no_pass():
    assert not mutation.score([]).passed
