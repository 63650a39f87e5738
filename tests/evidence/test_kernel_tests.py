"""What passes the steps that use runners. Each step plants faults in its own builds too."""

from dataclasses import replace

import pytest

from evidence import kernel_tests
from evidence.context import StepContext
from evidence.kernel_tests import CONTROL_TEST, PlantedFault
from evidence.pytest_run import PytestRun, Result, run_pytest
from evidence.steps import aarch64, sanitizers

BACKENDS = ["aarch64 neon", "aarch64 portable", "x86_64 avx2", "address avx2", "thread avx2"]


def passing_run(without="", test="tests/kernels/test_vectors.py::test"):
    counts = {"threads": 1, "callers": 1, "cases": 4, "elements": 64}
    properties = [
        ("configuration", {"build": build, "backend": backend, **counts})
        for build, backend in (name.split() for name in BACKENDS if name != without)
    ]
    return PytestRun(0, "", [Result(test, "passed", properties)])


CLEAN = passing_run()
FAILED = PytestRun(1, "", [*CLEAN.results, Result("other", "failed")])
STOPPED = PytestRun(66, "data race")
CAUGHT = PlantedFault("race", "here", "data race", STOPPED)


def passes(kernels=CLEAN, faults=(CAUGHT,)):
    return (
        aarch64.judge(kernels, faults, audit_status=0).passed,
        sanitizers.judge({"address": CLEAN}, kernels, faults).passed,
    )


def test_a_run_counts_the_cases_of_each_test(tmp_path):
    tests = CONTROL_TEST, CONTROL_TEST.replace("float32", "float16")
    run = run_pytest(StepContext(tmp_path, tmp_path), *tests)
    assert run.passed, run.output
    assert [kernel_tests.case_count(test) for test in run.results] == [3, 3]
    assert {cases for *_, cases, _ in kernel_tests.configuration_table(run).rows} == {6}


def test_a_clean_run_passes():
    assert passes() == (True, True)


@pytest.mark.parametrize("kernels", [FAILED, STOPPED, PytestRun(0, "")])
def test_a_run_that_failed_or_checked_nothing_fails(kernels):
    assert passes(kernels) == (False, False)


@pytest.mark.parametrize("run", [CLEAN, PytestRun(1, "another reason")])
def test_a_planted_fault_must_be_reported_as_itself(run):
    assert passes(faults=[CAUGHT, replace(CAUGHT, run=run)]) == (False, False)


def test_a_build_that_ran_nothing_fails():
    assert passes(passing_run(without="aarch64 neon")) == (False, True)
    assert passes(passing_run(without="thread avx2")) == (True, False)


def test_a_failed_audit_or_interface_test_fails():
    assert not aarch64.judge(CLEAN, [CAUGHT], audit_status=1).passed
    assert not sanitizers.judge({"address": CLEAN, "thread": STOPPED}, CLEAN, [CAUGHT]).passed


def test_what_is_absent_is_left_out():
    kernels = passing_run(without="x86_64 avx2", test="other")
    vectors, avx2 = aarch64.judge(kernels, [CAUGHT], audit_status=0).left_out
    assert "public vectors" in vectors
    assert "AVX2" in avx2
