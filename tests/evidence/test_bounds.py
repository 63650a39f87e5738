"""The bounds are the formulas of docs/accuracy.md, here worked out for cases of a few numbers."""

from fractions import Fraction

import numpy as np
import pytest

from checkers import DType, builtin_specs
from evidence import bounds
from safe_plugins.reference._sampling import sampled_boxes

U = 2.0**-24
BOX = np.float32([[0, 0, 0, 4, 3]])  # its samples fall on the pixels of a map of 3 by 4
SAMPLING = {"spatial_scale": 1, "sampling_ratio": 0}
D = 2.0**-49 * (0.5 + 0.5 + 3 + 4)


def approx(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def g(n):
    return n * U / (1 - n * U)


@pytest.mark.parametrize(
    ("mode", "device", "expected"),
    [
        ("avg", "cpu", g(3 + 4 + 3) * 5.5),
        ("avg", "cuda", g(3 + 4 + 3) * 5.5),
        ("max", "cpu", g(4) * 11),
        ("max_sample", "cuda", g(9) * 11),
    ],
)
def test_roi_align(mode, device, expected):
    x = -np.arange(12.0).reshape(1, 1, 3, 4)
    settings = {"output_size": (1, 1), "aligned": True, "mode": mode, **SAMPLING}
    bound = bounds.roi_align(x, BOX, None, **settings, device=device).bound
    assert bound.item() == approx(expected + 2 * D * 11)


def test_the_backward_counts_the_terms_that_reach_each_pixel():
    rois, grad = np.float32([*BOX, [0, 0, 0, 1, 1]]), np.reshape([24, -5], (2, 1, 1, 1))
    settings = {"input_shape": (1, 1, 3, 4), "roi_end_mode": 2, **SAMPLING}
    bound = bounds.roi_align_grad(grad, rois, None, **settings, device="cpu").bound[0, 0]
    assert bound[0, 0] == approx(g(2 + 4) * 7 + D * 29)
    assert bound[2, 3] == approx(g(1 + 4) * 2 + D * 24)


@pytest.mark.parametrize(("device", "h"), [("cpu", 2 + 7), ("cuda", 2 + 23)])
@pytest.mark.parametrize(("mean", "k"), [(0, 0), (3, 3), (2**27, 5)])
@pytest.mark.parametrize(("bias", "t"), [(0, 0), (7, 7), (2**20, 20)])
def test_the_norm(device, h, mean, k, bias, t):
    x, ones = np.tile([1.0, -1.0], 50), np.ones(100)
    arrays = x, (mean - bias) * ones, 2 * ones, ones
    bound = bounds.skip_layer_norm(*arrays, bias=bias * ones, epsilon=0, device=device)
    p = (h + 4) * (1 + k) + 5 * t
    q = h / 2 + 14 + 2 * (k + t) + U * p**2
    assert bound[0] == approx(U * 2 * (p + q) / (1 - U * (p + q)) + U * 3)


@pytest.mark.parametrize("size", [0, 2.0**-149, 2.0**127, np.inf])
def test_every_finite_row_of_the_norm_has_a_small_bound(size):
    x, ones = np.float32([size, -size]), np.ones(2)
    bound = bounds.skip_layer_norm(x, 0 * ones, ones, ones, epsilon=0, device="cpu")
    assert (bound < 1e-5 if np.isfinite(size) else np.isinf(bound)).all()


def test_the_bounds_stop_growing_where_the_kernels_take_float64():
    x, box = np.ones((1, 1, 200, 300)), np.float32([[0, 0, 0, 300, 200]])
    settings = {"output_size": (1, 1), "aligned": True, **SAMPLING}
    assert bounds.roi_align(x, box, None, **settings, device="cuda").roundings.item() == 163
    settings = {"input_shape": (1, 1, 1, 1), "roi_end_mode": 0, **SAMPLING}
    sums = bounds.roi_align_grad(x, 0 * box, None, **settings, device="cuda")
    assert sums.roundings.item() == 1604


@pytest.mark.parametrize("end_mode", [1, 2])
def test_float64_places_a_sample_as_near_as_the_bounds_assume(end_mode):
    rng, size, scale = np.random.default_rng(0), 9, float(np.float32(0.3))
    worst = 0
    for first, last in np.float32([-1, 1] * 10 ** rng.uniform(1.5, 12, (50, 2))).tolist():
        box = [[0, first, first, last, last]]
        ((_, _, axis, _),) = sampled_boxes(box, None, (1, size, size), (1, 1), scale, 0, end_mode)
        start = Fraction(first) * Fraction(scale) - Fraction(end_mode == 2) / 2
        length = (Fraction(last) + (end_mode == 1) - Fraction(first)) * Fraction(scale)
        step = length / Fraction(axis.grid)
        for (low, _), (_, weight) in zip(axis.pixels, axis.weights, strict=True):
            if weight:  # so it was not clamped
                number = (int(axis.footprint.start + low) + Fraction(weight) - start) / step
                error = abs(number % 1 - Fraction(1, 2)) * step
                worst = max(worst, error / (2.0**-49 * (abs(start) + size)))
    assert 0 < worst <= 1


def tolerance_of(plugin, dtype):
    return next(spec for spec in builtin_specs() if spec.name == plugin).tolerances[DType(dtype)]


def guarantees(bound, exact, plugin, dtype):
    tolerance = tolerance_of(plugin, dtype)
    allowed = tolerance.absolute + tolerance.relative * np.abs(exact)
    return (bounds.once_stored(bound, exact, dtype) <= allowed).all()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_the_bounds_guarantee_the_tolerances_where_the_manual_says(dtype):
    y = np.linspace(0, 1)
    assert guarantees(g(163), y, "ROIAlign_TRT", dtype)
    assert guarantees(g(1604), y, "ROIAlignGrad", dtype)

    rng = np.random.default_rng(0)
    x, skip = rng.uniform(-2, 2, (2, 100, 768))
    gain, beta, bias = rng.uniform(-0.5, 0.5, (3, 768))
    x[0, 0] = skip[0, 0] = 2
    arrays, settings = (x, skip, 1 + gain, beta), {"bias": bias, "epsilon": 1e-12}
    y = bounds.unrounded_norm(*arrays, **settings)
    for device in "cpu", "cuda":
        bound = bounds.skip_layer_norm(*arrays, **settings, device=device)
        assert guarantees(bound, y, "CustomSkipLayerNormPluginDynamic", dtype)
