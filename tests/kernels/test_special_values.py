"""The values on which instruction sets differ, unless a kernel takes care."""

import numpy as np
import pytest

from tests.kernels import cases, tester

pytestmark = [
    pytest.mark.verifies("DET-2"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # NumPy's, of these very values
]

EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16)
FLOAT_STORAGE = [
    (dtype, format) for dtype in ("float32", "float16") for format in ("linear", "HWC")
]
MAP = (1, 19, 9, 37)
BOXES = np.float32([[0, 0, 0, 37, 9], [0, 3.25, 1.5, 9.75, 6], [0, 20, 2, 21, 3], [0, 5, 5, 5, 5]])


def signed(magnitudes):
    return np.concatenate([magnitudes, -magnitudes])


def with_neighbours(values):
    values = np.float32(values)
    return np.concatenate([values, *(np.nextafter(values, end) for end in (-np.inf, np.inf))])


def extremes(rng, shape, dtype, kind):
    limits = np.finfo(dtype)
    tiny = np.array([0, 1, 2, 3, 2**limits.nmant - 1, 2**limits.nmant], f"u{limits.bits // 8}")
    if kind == "subnormal":
        return rng.choice(signed(tiny.view(dtype)), shape)
    if kind == "zero":
        return rng.choice(np.array([0.0, -0.0], dtype), shape, p=[0.1, 0.9])
    # Infinity, signalling and quiet NaNs, and the greatest numbers, among ordinary ones.
    infinity = np.array(np.inf, dtype).view(tiny.dtype)
    beyond = np.concatenate([infinity + tiny[:-1], infinity - tiny]).view(dtype)
    ordinary = rng.standard_normal(shape).astype(dtype)
    return np.where(rng.random(shape) < 0.01, rng.choice(signed(beyond), shape), ordinary)


each_kind = pytest.mark.parametrize("kind", ["subnormal", "zero", "huge"])


@pytest.mark.verifies("RES-4")
@each_kind
@pytest.mark.parametrize(("dtype", "format"), FLOAT_STORAGE)
def test_maxima_are_exact(device, rng, dtype, format, kind):
    x = extremes(rng, MAP, dtype, kind)
    for case in (
        cases.max_pool(x, kernel=(3, 3), stride=(1, 1), padding=(1, 1, 1, 1)),
        cases.max_pool(x, kernel=(2, 2), stride=(2, 2)),
        cases.roi_pool(x, BOXES, None, output_size=(5, 7), spatial_scale=1),
    ):
        tester.check(case.stored_as(format), device)


@each_kind
@pytest.mark.parametrize(("dtype", "format"), FLOAT_STORAGE)
def test_sums_agree(device, rng, dtype, format, kind):
    x, grad = (extremes(rng, shape, dtype, kind) for shape in (MAP, (len(BOXES), MAP[1], 3, 5)))
    sampling = {"spatial_scale": 1, "sampling_ratio": 2}
    for mode in ("avg", "max", "max_sample"):
        case = cases.roi_align(
            x, BOXES, None, output_size=(3, 5), aligned=True, mode=mode, **sampling
        )
        tester.run(case.stored_as(format), device)
    case = cases.roi_align_grad(grad, BOXES, None, input_shape=MAP, roi_end_mode=2, **sampling)
    tester.run(case.stored_as(format), device)


@each_kind
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("epsilon", [0.0, 1e-5])
def test_norms_agree(device, rng, dtype, epsilon, kind):
    x, skip = extremes(rng, (2, 40, 53), dtype, kind)
    gamma, beta, bias = extremes(rng, (3, 53), dtype, kind)
    for weights in (gamma, beta), (np.ones_like(gamma), beta):
        tester.run(cases.skip_layer_norm(x, skip, *weights, bias=bias, epsilon=epsilon), device)


@pytest.mark.parametrize("format", ["linear", "HWC"])
def test_a_sum_keeps_its_subnormals(device, rng, format):
    steps = 4 * rng.integers(-1000, 1000, (1, 19, 2, 2))
    x, box = np.float32(steps * 2.0**-149), np.float32([[0, 0, 0, 2, 2]])
    sampling = {"output_size": (1, 1), "spatial_scale": 1, "sampling_ratio": 1, "aligned": True}
    y = tester.check(cases.roi_align(x, box, None, **sampling).stored_as(format), device)
    assert np.array_equal(y.astype(float).ravel() * 2.0**149, steps.mean(axis=(2, 3)).ravel())


@pytest.mark.parametrize("format", ["linear", "HWC"])
def test_every_half_comes_back_unchanged(device, format):
    x, box = EVERY_HALF.reshape(1, -1, 1, 1), np.float32([[0, 0, 0, 1, 1]])
    region = {"output_size": (1, 1), "spatial_scale": 1}
    tester.check(cases.max_pool(x, kernel=(1, 1), stride=(1, 1)).stored_as(format), device)
    tester.check(cases.roi_pool(x, box, None, **region).stored_as(format), device)
    case = cases.roi_align(x, box, None, sampling_ratio=1, aligned=True, **region)
    y, is_finite = tester.check(case.stored_as(format), device), np.isfinite(x)
    assert np.array_equal(y[is_finite], x[is_finite])


def narrowed(device, values, dtype):
    """A constant row gives beta, so the norm shows how a float32 is stored."""
    x, scales = np.zeros((1, values.size), dtype), (1.0, 1.0, 1.0) if dtype == "int8" else None
    case = cases.skip_layer_norm(x, x, np.ones_like(values), values, epsilon=1.0, scales=scales)
    return tester.run(case, device)[0].ravel()


def test_every_tie_between_halves_rounds_to_even(device):
    steps = np.append(EVERY_HALF[:0x7C00].astype(float), 65536)
    ties = (steps[:-1] + steps[1:]) / 2
    values = signed(with_neighbours([*ties, 1e-44, 1e-38, 1e38, np.inf, np.nan]))
    assert tester.bits(narrowed(device, values, "float16")) == tester.bits(np.float16(values))


def test_int8_rounds_every_tie_to_even_and_saturates(device):
    powers = [2.0**exponent for exponent in (-140, 8, 15, 16, 22, 23, 24, 31, 32, 63, 127)]
    values = signed(with_neighbours([*np.arange(0, 131, 0.5), *powers, np.inf, np.nan]))
    expected = np.nan_to_num(np.clip(np.rint(values), -128, 127))
    assert narrowed(device, values, "int8").tolist() == expected.tolist()


def test_every_int8_keeps_its_sign(device, rng):
    every = rng.permutation(np.arange(-128, 128)).astype(np.int8)
    x, row, ones = every.reshape(1, 16, 4, 4), every[None], np.ones(256, np.float32)
    for format in ("linear", "HWC16"):
        for case in (
            cases.max_pool(x, kernel=(1, 2), stride=(1, 1)),
            cases.roi_pool(x, BOXES[:1], None, output_size=(4, 12), spatial_scale=0.375),
        ):
            tester.check(case.stored_as(format), device)
    scales = (0.5, 0.25, 0.02)
    tester.check(cases.skip_layer_norm(row, row, ones, ones, epsilon=0.0, scales=scales), device)


@pytest.mark.parametrize("ratio", [0, 2])
def test_boxes_that_no_integer_holds_agree(device, rng, ratio):
    """Converting such a number gives the least integer on x86, and saturates on aarch64."""
    limits = with_neighbours([0, 0.5, 2.0**24, 2.0**31, 2.0**32, 2.0**63, 2.0**64, np.inf])
    rois = np.tile(BOXES[1], (2 * limits.size * 5, 1))
    for column, part in enumerate(np.split(rois, 5)):
        part[:, column] = signed(limits)
    x = rng.standard_normal((1, 3, 9, 12), np.float32)
    grad = rng.standard_normal((len(rois), 3, 2, 3), np.float32)
    sampling = {"spatial_scale": 1, "sampling_ratio": ratio}
    for case in (
        cases.roi_pool(x, rois, None, output_size=(2, 3), spatial_scale=1),
        cases.roi_align(x, rois, None, output_size=(2, 3), aligned=True, **sampling),
        cases.roi_align(x, rois, None, output_size=(2, 3), aligned=False, mode="max", **sampling),
        cases.roi_align_grad(grad, rois, None, input_shape=x.shape, roi_end_mode=1, **sampling),
    ):
        assert tester.run(case, device)[1] == case.faults
