import pytest

from evidence.accuracy.trials import trials
from tests.kernels import hard_data, tester


@pytest.fixture
def run(device):
    return lambda case: tester.run(case, device)[0]


@pytest.mark.verifies("RES-2")
@pytest.mark.parametrize("operator", ["roi_align", "roi_align_grad", "skip_layer_norm"])
def test_each_error_is_within_its_bound(run, device, operator):
    hard_data.check_bounds(run, device, [trial for trial in trials() if trial.operator == operator])


@pytest.mark.verifies("RES-7")
@pytest.mark.parametrize("check", hard_data.NORM_CHECKS)
def test_the_norm(run, check):
    check(run)
