"""The CPU kernels for planar maps: max-pool with strides of one and two, and ROI pool by lookup."""

import numpy as np
import pytest

from tests.kernels import cases, tester
from tests.kernels.strategies import values
from tests.kernels.test_large_cases import boxes

pytestmark = pytest.mark.verifies("RES-1")
each_type = pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])


@each_type
@pytest.mark.parametrize("height", range(1, 15))
def test_max_pool_with_stride_one_at_every_window_height(rng, dtype, height):
    for rows, columns in (20, 20), (15, 67), (2, 3):
        x, width = values(rng, (2, 19, rows, columns), dtype), int(rng.integers(1, 8))
        padding = (height - 1, width // 2, int(rng.integers(height)), width - 1)
        case = cases.max_pool(x, kernel=(height, width), stride=(1, 1), padding=padding)
        tester.check(case.stored_as("linear", misalignment=height % 3), "cpu")


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((1, 5, 60, 61), {}),  # threads share a plane
        ((1, 2, 150, 70), {}),  # too large to roll
        ((1, 9, 12, 17), {"dilation": (1, 3)}),
        ((1, 9, 12, 17), {"dilation": (2, 1)}),
        ((1, 9, 12, 17), {"stride": (1, 2)}),
        ((1, 9, 12, 1), {"kernel": (3, 9), "padding": (1, 4, 1, 4)}),
    ],
)
def test_max_pool_at_the_limits_of_rolling(rng, shape, settings):
    settings = {"kernel": (3, 3), "stride": (1, 1), **settings}
    tester.check(cases.max_pool(values(rng, shape, "float32"), **settings), "cpu")


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int8"])
@pytest.mark.parametrize("size", [2, 3])
def test_max_pool_with_stride_two_at_every_padding(rng, dtype, size):
    for width in 3, 4, 31, 32, 33, 128, 131:
        for left in range(size):
            x = values(rng, (2, 11, int(rng.integers(9, 14)), width), dtype)
            top, bottom, right = rng.integers(size, size=3).tolist()
            case = cases.max_pool(
                x,
                kernel=(size, size),
                stride=(int(rng.integers(1, 4)), 2),
                padding=(top, left, bottom, right),
                ceil_mode=bool(rng.integers(2)),
            )
            tester.check(case.stored_as("linear", misalignment=left), "cpu")


@each_type
@pytest.mark.parametrize("channels", [1, 64, 83])
@pytest.mark.parametrize(
    ("sides", "bins"),
    [
        ((22, 27), (4, 4)),
        ((40, 45), (5, 4)),
        ((1, 17), (7, 7)),
        ((19, 1), (2, 3)),
        ((3, 1), (7, 7)),
    ],
)
def test_roi_pool_by_lookup(rng, dtype, channels, sides, bins):
    shape = (2, channels, *sides)
    x, rois = values(rng, shape, dtype), boxes(rng, 200, shape)
    rois[:4, 1:] = [[0, 0, 99, 99], [-9, 2, -3, 9], [2, -9, 9, -3], [np.nan, 0, 1, 1]]
    case = cases.roi_pool(x, rois, None, output_size=bins, spatial_scale=1)
    tester.check(case.stored_as("linear", misalignment=channels % 2), "cpu")


def test_roi_pool_with_too_many_bins_to_look_up(rng):
    shape = (1, 2, 9, 9)
    x, rois = values(rng, shape, "float32"), boxes(rng, 2, shape)
    tester.check(cases.roi_pool(x, rois, None, output_size=(65, 64), spatial_scale=1), "cpu")
