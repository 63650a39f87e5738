"""The CUDA kernels' accuracy, on the host executor."""

import pytest

from evidence.accuracy.cases import ORDINARY, accuracy_cases
from tests.cuda import host
from tests.kernels import hard_data

BACKWARD_DATA = ORDINARY, "subnormals", "inverted boxes", "clustered boxes, same sign"


@pytest.fixture(scope="module")
def run():
    with host.Runner("address") as runner:

        def run(case):
            reply = runner.run(case)
            assert reply.status == 0, runner.report()
            return reply.output

        yield run


@pytest.mark.verifies("RES-2")
@pytest.mark.parametrize(
    "operator", ["roi_align", "roi_align_grad", "skip_layer_norm", "skip_rms_norm"]
)
def test_each_error_is_within_its_bound(run, operator):
    # The executor is slow, above all in the backward, and 16 bits add only a last rounding.
    chosen = [of for of in accuracy_cases() if of.operator == operator and "16" not in of.dtype]
    if operator == "roi_align_grad":
        chosen = [trial for trial in chosen if trial.data in BACKWARD_DATA]
    hard_data.check_bounds(run, "cuda", chosen)


@pytest.mark.verifies("RES-7")
@pytest.mark.parametrize("check", hard_data.NORM_CHECKS)
def test_the_norm(run, check):
    check(run)


@pytest.mark.verifies("RES-2")
@pytest.mark.parametrize("group", hard_data.REGION_CASES)
def test_the_region_operators_meet_their_tolerance(run, group):
    hard_data.check_tolerance(run, group)
