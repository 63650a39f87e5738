"""The runner agrees with this process, and notices each fault that planted.cpp adds."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

from safe_plugins._runtime import library
from tests.conftest import ROOT
from tests.kernels import cases, tester
from tests.runner.building import build
from tests.runner.guests import Guest

X = np.random.default_rng(0).standard_normal((2, 16, 32, 32), np.float32)
CASE = cases.max_pool(X, kernel=(2, 2), stride=(2, 2), ceil_mode=True)


@pytest.fixture
def invite(monkeypatch):
    """Adds a runner's back ends to the tester's configurations."""
    folder, libraries = ROOT / "build" / "runner", f"-DLIBRARIES={library.DIRECTORY}"

    def invite(fault, threads, callers=1):
        program = build(Path(__file__).parent, folder, "planted_runner", libraries)
        guest = Guest("guest", program, PLANTED_FAULT=fault)
        monkeypatch.setattr(tester, "guests", guest.configurations(threads, callers))
        running.callback(guest.close)

    with contextlib.ExitStack() as running:
        yield invite


@pytest.mark.parametrize(("threads", "callers"), [(1, 1), (3, 1), (2, 3)])
def test_a_guest_agrees_with_this_process(invite, threads, callers):
    invite("none", threads, callers)
    label = tester.Label("guest", "portable", threads, callers)
    before = tester.tally[label]["elements"]
    tester.check(CASE, "cpu")
    assert tester.tally[label]["elements"] - before == CASE.expected.size


@pytest.mark.parametrize(
    ("fault", "threads", "complaint"),
    [
        ("bit", 1, "differs from"),
        ("state", 1, "the serialised state differs"),
        ("input", 1, "an input was written"),
        ("overflow", 2, "behind a buffer were written"),
        ("overread", 1, "exit status -11"),
    ],
)
def test_a_planted_fault_is_caught_each_time(invite, fault, threads, complaint):
    invite(fault, threads)
    for _ in range(2):
        with pytest.raises(AssertionError, match=complaint):
            tester.check(CASE, "cpu")
