"""The data of the evidence step `accuracy`, which is held to the derived bounds alone."""

import pytest

from evidence.accuracy.measuring import measure
from evidence.accuracy.trials import trials
from tests.kernels import cases, tester


def case_of(trial):
    return getattr(cases, trial.operator)(*trial.arrays, **trial.settings)


@pytest.mark.verifies("RES-2")
@pytest.mark.parametrize("operator", ["roi_align", "roi_align_grad", "skip_layer_norm"])
def test_each_error_is_within_its_bound(device, operator):
    def kernel(trial):
        return tester.run(case_of(trial), device)[0]

    chosen = [trial for trial in trials() if trial.operator == operator]
    assert chosen
    for trial in chosen:
        assert measure(trial, device, [kernel]).holds, (trial.variant, trial.dtype, trial.data)
