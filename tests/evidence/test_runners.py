"""The verdicts of the steps that use runners. Each step plants faults in its own builds too."""

from dataclasses import replace

import pytest

from evidence.runners import KERNEL_CONTROL, Configuration, Control, Result, Session
from evidence.steps import aarch64, sanitizers
from evidence.workshop import Workshop

BACKENDS = ["aarch64 neon", "aarch64 portable", "x86_64 avx2", "address avx2", "thread avx2"]
VECTOR = Result("tests/kernels/test_vectors.py::test", "passed", 4)
CLEAN = Session(0, "", [VECTOR], [Configuration(*name.split(), 1, 1, 4, 64) for name in BACKENDS])
FAILED = replace(CLEAN, status=1, results=[VECTOR, VECTOR._replace(outcome="failed", cases=0)])
STOPPED = Session(66, "data race")
CAUGHT = Control("race", "here", "data race", STOPPED)


def without(name):
    rows = [row for row in CLEAN.configurations if f"{row.build} {row.backend}" != name]
    return replace(CLEAN, configurations=rows)


def verdicts(kernels=CLEAN, controls=(CAUGHT,)):
    return (
        aarch64.judge(kernels, controls, audit_status=0).passed,
        sanitizers.judge({"address": CLEAN}, kernels, controls).passed,
    )


def test_a_session_counts_what_pytest_ran(tmp_path):
    session = Session.run(Workshop(tmp_path, tmp_path), KERNEL_CONTROL)
    assert session.passed
    assert session.results == [Result(KERNEL_CONTROL, "passed", 3)]
    assert {row.cases for row in session.configurations} == {3}


def test_a_clean_run_passes():
    assert verdicts() == (True, True)


@pytest.mark.parametrize("kernels", [FAILED, STOPPED, Session(0, "")])
def test_a_run_that_failed_or_checked_nothing_fails(kernels):
    assert verdicts(kernels) == (False, False)


@pytest.mark.parametrize("session", [CLEAN, Session(1, "another reason")])
def test_a_planted_fault_must_be_reported_as_itself(session):
    assert verdicts(controls=[CAUGHT, replace(CAUGHT, session=session)]) == (False, False)


def test_a_build_that_ran_nothing_fails():
    assert verdicts(without("aarch64 neon")) == (False, True)
    assert verdicts(without("thread avx2")) == (True, False)


def test_a_failed_audit_or_interface_test_fails():
    assert not aarch64.judge(CLEAN, [CAUGHT], audit_status=1).passed
    assert not sanitizers.judge({"address": CLEAN, "thread": STOPPED}, CLEAN, [CAUGHT]).passed


def test_what_is_absent_is_left_out():
    kernels = replace(without("x86_64 avx2"), results=[VECTOR._replace(name="other")])
    vectors, avx2 = aarch64.judge(kernels, [CAUGHT], audit_status=0).left_out
    assert "public vectors" in vectors
    assert "AVX2" in avx2
