import numpy as np
import pytest

from evidence.accuracy.cases import accuracy_cases
from tests.kernels import cases, hard_data, tester


@pytest.fixture
def run(device):
    return lambda case: tester.run(case, device)[0]


@pytest.mark.verifies("RES-2")
@pytest.mark.parametrize(
    "operator", ["roi_align", "roi_align_grad", "skip_layer_norm", "skip_rms_norm"]
)
def test_each_error_is_within_its_bound(run, device, operator):
    hard_data.check_bounds(
        run, device, [trial for trial in accuracy_cases() if trial.operator == operator]
    )


@pytest.mark.verifies("RES-7")
@pytest.mark.parametrize("check", hard_data.NORM_CHECKS)
def test_the_norm(run, check):
    check(run)


@pytest.mark.verifies("RES-2")
@pytest.mark.parametrize("group", hard_data.REGION_CASES)
def test_the_region_operators_meet_their_tolerance(run, group):
    hard_data.check_tolerance(run, group)


@pytest.mark.verifies("DET-1")
@pytest.mark.parametrize("format", ["linear", "CHW32"])
def test_an_overflow_changes_no_other_result(device, rng, format):
    """Each thread meets only the overflows of its own share, and all must agree."""
    rois = np.float32([[0, 0.3, 0.1, 40.7, 38.9]] * 3)
    others = np.float32([[0, -9, 2, 50, 9], [0, 2, -9, 9, 50], [7, 1, 1, 5, 5]])  # outside; bad
    sampling = {"spatial_scale": 1, "sampling_ratio": 3}
    x, grad = rng.random((1, 40, 40, 41), np.float32), rng.random((3, 40, 21, 23), np.float32)

    def results():
        for mode in "avg", "max_sample":
            yield cases.roi_align(
                x,
                np.vstack([rois, others]),
                None,
                output_size=(21, 23),
                aligned=True,
                mode=mode,
                **sampling,
            )
        yield cases.roi_align_grad(
            grad, rois / 9, None, input_shape=x.shape, roi_end_mode=2, **sampling
        )

    ordinary = [tester.check(case.stored_as(format), device) for case in results()]
    x[:, 0], x[:, 1, 5, 5], x[:, 2, 5, 5] = hard_data.LARGEST, np.nan, np.inf
    x[:, 1, :2], x[:, 2, :, :2] = np.inf, np.inf
    grad[:, 0] = np.reshape([1, -1, 1e-3], (3, 1, 1)) * hard_data.LARGEST
    for case, before in zip(results(), ordinary, strict=True):
        assert np.array_equal(tester.check(case.stored_as(format), device)[:, 3:], before[:, 3:])
