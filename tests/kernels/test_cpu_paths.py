"""Paths of the CPU kernels that only particular sizes reach."""

import numpy as np
import pytest

import safe_plugins as sp
from tests.kernels import cases, tester
from tests.kernels.strategies import values
from tests.kernels.test_large_cases import boxes

SAMPLING = {"spatial_scale": 1, "sampling_ratio": 2}


@pytest.fixture
def rng():
    return np.random.default_rng(11)


@pytest.mark.parametrize(
    ("format", "misalignment", "height"), [("linear", 0, 3), ("linear", 3, 2), ("HWC", 5, 3)]
)
def test_max_pool_past_the_cache(rng, format, misalignment, height):
    x = values(rng, (3, 37, 181, 179), "float32")
    case = cases.max_pool(x, kernel=(height, 3), stride=(2, 2), padding=(1, 1, 1, 1))
    tester.check(case.stored_as(format, misalignment), "cpu")


@pytest.mark.parametrize("format", ["linear", "HWC", "CHW32"])
@pytest.mark.parametrize("operator", ["roi_pool", "roi_align"])
def test_regions_past_the_cache(rng, operator, format):
    shape, count = (1, 224 if format == "HWC" else 219, 24, 30), 110
    x, rois = values(rng, shape, "float32"), boxes(rng, count, shape)
    settings = {"spatial_scale": 1} if operator == "roi_pool" else {**SAMPLING, "aligned": True}
    case = getattr(cases, operator)(x, rois, None, output_size=(14, 13), **settings)
    assert case.expected.size * 4 > 16 << 20
    tester.check(case.stored_as(format, misalignment=3), "cpu")


@pytest.mark.parametrize(
    ("format", "channels", "bins"),
    [("HWC", 8, (14, 13)), ("HWC", 24, (3, 2)), ("linear", 16, (33, 32))],
    ids=["under a block of channels", "a block and a half", "too many bins to stream"],
)
def test_few_regions_of_a_map_past_the_cache(rng, format, channels, bins):
    image = values(rng, (1, channels, 64, 64), "float32")
    x = np.repeat(image, (16 << 20) // image.nbytes + 1, axis=0)
    rois = boxes(rng, 3, x.shape)
    case = cases.roi_align(x, rois, None, output_size=bins, aligned=True, **SAMPLING)
    tester.check(case.stored_as(format, misalignment=3), "cpu")


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_channels_last_gradient_past_the_cache(rng, dtype):
    shape = (1, 48 if dtype == "float32" else 96, 301, 293)
    grad, rois = values(rng, (5, shape[1], 3, 4), dtype), boxes(rng, 5, shape)
    case = cases.roi_align_grad(grad, rois, None, input_shape=shape, roi_end_mode=2, **SAMPLING)
    assert case.expected.size * grad.itemsize > 16 << 20
    tester.check(case.stored_as("HWC" if dtype == "float32" else "HWC8", misalignment=3), "cpu")


@pytest.mark.parametrize("mode", ["avg", "max_sample", "pool"])
def test_short_boxes_all_down_a_tall_map(rng, mode):
    """The packed rows go round their ring many times, and leap a stretch that has no box."""
    shape, count = (1, 19, 300, 21), 120
    near = rng.uniform(-2, [18, 200], (count, 2))
    near[near[:, 1] > 90, 1] += 100
    corners = np.hstack([near, near + rng.uniform(0, [9, 12], (count, 2))])
    corners[::7] = corners[::7, [0, 3, 2, 1]]  # upside down
    x, rois = values(rng, shape, "float32"), np.float32(np.insert(corners, 0, 0, axis=1))
    if mode == "pool":
        case = cases.roi_pool(x, rois, None, output_size=(3, 2), spatial_scale=1)
    else:
        settings = {**SAMPLING, "aligned": True, "mode": mode}
        case = cases.roi_align(x, rois, None, output_size=(3, 2), **settings)
    tester.check(case, "cpu")


@pytest.mark.parametrize("mode", ["max", "max_sample"])
def test_a_box_with_samples_along_one_axis_only(rng, mode):
    x = -1 - np.abs(values(rng, (1, 3, 5, 6), "float32"))
    rois = np.float32([[0, 1, 1, 4, 4], [0, 4, 1, 1, 4], [0, 1, 4, 4, 1]])
    settings = {"spatial_scale": 1, "sampling_ratio": 0, "aligned": True, "mode": mode}
    y = tester.check(cases.roi_align(x, rois, None, output_size=(2, 2), **settings), "cpu")
    assert not y[1:].any()


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("bins", [(9, 1), (3, 3), (1, 8), (7, 7), (2, 19)])
def test_roi_pool_with_more_bins_than_pixels(rng, dtype, bins):
    shape = (1, 21, 22, 27)
    x, rois = values(rng, shape, dtype), boxes(rng, 90, shape)
    rois[:3, 1:] = [[0, 0, 26, 21], [-9, -9, 3, 3], [20, 15, 40, 40]]  # large and empty bins
    tester.check(cases.roi_pool(x, rois, None, output_size=bins, spatial_scale=1), "cpu")


def test_a_map_too_large_to_stage_or_to_sum_at_once(rng):
    shape = (1, 3, 450, 420)
    x, rois = values(rng, shape, "float32"), boxes(rng, 40, shape)
    rois[0, 1:] = 0, 0, 419, 449
    grad = values(rng, (40, 3, 5, 4), "float32")
    for case in (
        cases.roi_pool(x, rois, None, output_size=(5, 4), spatial_scale=1),
        cases.roi_align(x, rois, None, output_size=(5, 4), aligned=True, **SAMPLING),
        cases.roi_align_grad(grad, rois, None, input_shape=shape, roi_end_mode=2, **SAMPLING),
    ):
        tester.check(case, "cpu")


@pytest.mark.parametrize(("count", "bins"), [(4200, (1, 2)), (500, (2, 300))])
def test_more_stencils_than_the_table_holds(rng, count, bins):
    shape = (1, 17, 12, 40)
    x, rois = values(rng, shape, "float32"), boxes(rng, count, shape)
    grad = values(rng, (count, 17, *bins), "float32")
    for case in (
        cases.roi_pool(x, rois, None, output_size=bins, spatial_scale=1),
        cases.roi_align_grad(grad, rois, None, input_shape=shape, roi_end_mode=2, **SAMPLING),
    ):
        tester.check(case, "cpu")


@pytest.mark.parametrize("format", ["HWC", "HWC8", "CHW32", "NC1HWC0"])
def test_sums_have_the_same_bits_in_every_format(rng, format):
    shape = (2, 533, 20, 25)
    x, rois = values(rng, shape, "float16"), boxes(rng, 30, shape)
    grad = values(rng, (30, 533, 7, 5), "float16")
    for function, features, settings in (
        (sp.roi_align, x, {"output_size": (7, 5), "aligned": True}),
        (sp.roi_align_grad, grad, {"input_shape": shape, "roi_end_mode": 2}),
    ):
        linear = function(features, rois, None, **settings, **SAMPLING)
        formatted = function(sp.to_format(features, format), rois, None, **settings, **SAMPLING)
        assert tester.bits(sp.from_format(formatted)) == tester.bits(linear)


def test_a_channels_last_gradient_summed_in_several_bands_has_the_planar_bits(rng):
    shape = (1, 70, 120, 300)
    grad, rois = values(rng, (30, 70, 7, 5), "float32"), boxes(rng, 30, shape)
    settings = {"input_shape": shape, "roi_end_mode": 2, **SAMPLING}
    planar = sp.roi_align_grad(grad, rois, None, **settings, threads=1)
    for threads in 1, 3:
        last = sp.roi_align_grad(sp.to_format(grad, "HWC"), rois, None, **settings, threads=threads)
        assert tester.bits(sp.from_format(last)) == tester.bits(planar)
