"""Cases large enough to be split among threads or blocks, and at the contracts' limits."""

import numpy as np
import pytest

from tests.kernels import cases, tester
from tests.kernels.strategies import values

STORAGE = [("float32", "linear"), ("float32", "HWC"), ("float16", "CHW32")]
MAP = (2, 70, 45, 61)


def boxes(rng, count, shape=MAP, spread=1.0):
    size = np.array(shape[:1:-1])
    near = rng.uniform(-0.05, 0.9 * spread, (count, 2)) * size
    far = near + rng.uniform(0.02, 0.5, (count, 2)) * size
    return np.float32(np.column_stack([rng.integers(0, shape[0], count), near, far]))


@pytest.mark.verifies("DET-1")
@pytest.mark.parametrize(("dtype", "format"), [*STORAGE, ("int8", "linear")])
@pytest.mark.parametrize(("kernel", "stride", "pad"), [(3, 2, 1), (2, 2, 0), (5, 1, 2)])
def test_max_pool(device, rng, dtype, format, kernel, stride, pad):
    x = values(rng, (2, 35, 57, 112), dtype)
    case = cases.max_pool(x, kernel=(kernel,) * 2, stride=(stride,) * 2, padding=(pad,) * 4)
    tester.check(case.stored_as(format), device)


@pytest.mark.parametrize("shape", [(1, 1, 700, 901), (1, 2, 3, 40001), (1, 2, 40001, 3)])
def test_max_pool_of_few_planes(device, rng, shape):
    case = cases.max_pool(values(rng, shape, "float32"), kernel=(3, 3), stride=(2, 2))
    tester.check(case, device)


def test_max_pool_with_the_largest_window(device, rng):
    x, side = values(rng, (1, 3, 5, 6), "float32"), 2**20
    case = cases.max_pool(x, kernel=(side, side), stride=(side // 2,) * 2, padding=(side - 1,) * 4)
    tester.check(case, device)


@pytest.mark.verifies("DET-1")
@pytest.mark.parametrize(("dtype", "format"), STORAGE)
@pytest.mark.parametrize(("mode", "ratio"), [("avg", 2), ("avg", 0), ("max", 2)])
def test_roi_align(device, rng, dtype, format, mode, ratio):
    case = cases.roi_align(
        values(rng, MAP, dtype),
        boxes(rng, 150),
        None,
        output_size=(7, 5),
        spatial_scale=1,
        sampling_ratio=ratio,
        aligned=True,
        mode=mode,
    )
    tester.check(case.stored_as(format), device)


@pytest.mark.verifies("DET-1")
@pytest.mark.parametrize(("dtype", "format"), [*STORAGE, ("int8", "linear")])
def test_roi_pool(device, rng, dtype, format):
    x = values(rng, MAP, dtype)
    case = cases.roi_pool(x, boxes(rng, 150), None, output_size=(7, 5), spatial_scale=1)
    tester.check(case.stored_as(format), device)


@pytest.mark.verifies("DET-1")
@pytest.mark.parametrize(("dtype", "format"), STORAGE)
@pytest.mark.parametrize("spread", [1.0, 0.05], ids=["scattered", "clustered"])
def test_roi_align_grad(device, rng, dtype, format, spread):
    case = cases.roi_align_grad(
        values(rng, (300, MAP[1], 7, 5), dtype),
        boxes(rng, 300, spread=spread),
        None,
        input_shape=MAP,
        spatial_scale=1,
        sampling_ratio=2,
        roi_end_mode=2,
    )
    tester.check(case.stored_as(format), device)


@pytest.mark.parametrize(
    ("shape", "count", "bins", "ratio"),
    [
        pytest.param((1, 3, 2, 32768), 3, (2, 3), 0, id="widest map"),
        pytest.param((1, 3, 32768, 2), 3, (3, 2), 0, id="tallest map"),
        pytest.param((1, 3, 20, 30), 3, (1024, 2), 2, id="most rows"),
        pytest.param((1, 3, 20, 30), 3, (2, 1024), 0, id="most columns"),
        pytest.param((1, 3, 20, 30), 2, (1, 2), 1024, id="most samples"),
        pytest.param((3, 2, 40, 50), 2100, (2, 1), 1, id="many boxes"),
    ],
)
def test_regions_at_their_limits(device, rng, shape, count, bins, ratio):
    x, rois = values(rng, shape, "float32"), boxes(rng, count, shape)
    grad = values(rng, (count, shape[1], *bins), "float32")
    sampling = {"spatial_scale": 1, "sampling_ratio": ratio}
    for case in (
        cases.roi_pool(x, rois, None, output_size=bins, spatial_scale=1),
        cases.roi_align(x, rois, None, output_size=bins, aligned=True, **sampling),
        cases.roi_align_grad(grad, rois, None, input_shape=shape, roi_end_mode=2, **sampling),
    ):
        tester.check(case, device)


@pytest.mark.verifies("DET-1")
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("shape", [(401, 768), (9001, 33), (3, 100003)])
def test_skip_layer_norm(device, rng, dtype, shape):
    x, skip = values(rng, shape, dtype), values(rng, shape, dtype)
    gamma, beta, bias = np.float32(rng.standard_normal((3, shape[1])))
    scales = (0.02, 0.03, 0.04) if dtype == "int8" else None
    case = cases.skip_layer_norm(x, skip, gamma, beta, bias=bias, epsilon=1e-5, scales=scales)
    tester.check(case, device)


@pytest.mark.verifies("RES-7")
@pytest.mark.parametrize("hidden", [4, 48, 768, 1031, 20_000])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_skip_layer_norm_meets_its_tolerance_on_ill_conditioned_rows(device, rng, dtype, hidden):
    x, skip = cases.ill_conditioned_rows(rng, hidden, dtype)
    gamma, beta = np.ones(hidden, np.float32), np.zeros(hidden, np.float32)
    for bias in None, np.float32(rng.standard_normal(hidden)) - 30_000:
        case = cases.skip_layer_norm(x, skip, gamma, beta, bias=bias, epsilon=1e-12)
        relative = {"float32": 1e-5, "float16": 5e-4}[dtype]
        np.testing.assert_allclose(tester.check(case, device), case.expected, relative, 1e-5)


@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize(("aligned", "end_mode"), [(False, 0), (True, 2), (True, 3)])
def test_the_backward_is_the_adjoint_of_the_forward(device, rng, ratio, aligned, end_mode):
    shape, rois = (2, 5, 19, 23), boxes(rng, 20, (2, 5, 19, 23))
    x, y = np.float32(rng.random(shape)), np.float32(rng.standard_normal((20, 5, 3, 4)))
    sampling = {"spatial_scale": 0.9, "sampling_ratio": ratio}
    forward = cases.roi_align(x, rois, None, output_size=(3, 4), aligned=aligned, **sampling)
    back = cases.roi_align_grad(y, rois, None, input_shape=shape, roi_end_mode=end_mode, **sampling)
    ax, aty = (tester.run(case, device)[0].astype(float) for case in (forward, back))
    assert abs(np.vdot(ax, y)) > 1
    assert np.vdot(ax, y) == pytest.approx(np.vdot(x, aty), abs=1e-4)
