"""The MC/DC step runs this on its own build of the host executor, which SP_MEASURED names."""

import os
from pathlib import Path

import pytest

from tests.cuda import cases, host
from tests.cuda.test_completeness import refuse_each_launch


@pytest.mark.parametrize("group", cases.SWEEPS)
def test_the_sweeps(monkeypatch, group):
    monkeypatch.setattr(host, "BUILD", Path(os.environ["SP_MEASURED"]).parent)
    with (
        host.Runner("coverage") as runner,
        host.Runner("coverage", EXECUTOR_SKIPS_KERNELS="1") as launcher,
    ):
        for case in cases.cases_of(group):
            runner.check(case)
            refuse_each_launch(launcher, case)
