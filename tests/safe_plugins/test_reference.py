"""Compares the references with public vectors, and with the formulas, sample by sample."""

import itertools
import math

import numpy as np
import pytest

from safe_plugins import ConsistencyError, reference
from tests.kernels import vectors

BOXES = [
    [0.3, 0.7, 5.1, 3.9],
    [-4.2, -3.1, 2.3, 9.7],
    [4.1, 3.3, 1.2, 0.6],
    [2.0, 2.0, 2.0, 2.0],
    [-31.7, -40.3, 50.9, 33.1],
    [20.0, 20.0, 30.0, 30.0],
]


@vectors.each_vector
def test_vector(path):
    vector = vectors.read(path)
    result = getattr(reference, vector.operator)(**vector.arguments)
    assert result.dtype == np.float64
    vector.assert_met_by(result)


def corner_terms(plane, y, x):
    height, width = plane.shape
    if not (-1 <= y <= height and -1 <= x <= width):
        return [0.0]
    y, x = min(max(y, 0), height - 1), min(max(x, 0), width - 1)
    corners = itertools.product((int(y), int(y) + 1), (int(x), int(x) + 1))
    weights = {at: (1 - abs(y - at[0])) * (1 - abs(x - at[1])) for at in corners}
    return [weight * float(plane[at]) if weight else 0.0 for at, weight in weights.items()]


def positions(first, last, bins, index, ratio, aligned):
    start, length = (first - 0.5, last - first) if aligned else (first, max(last - first, 1))
    grid = ratio or math.ceil(length / bins)
    return [start + (index + (i + 0.5) / grid) * length / bins for i in range(grid)]


@pytest.mark.parametrize("has_nan", [False, True])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("mode", ["avg", "max", "max_sample"])
def test_roi_align_sample_by_sample(mode, ratio, aligned, has_nan):
    plane = np.random.default_rng(0).standard_normal((5, 7)) - 1
    plane[0, 0] = np.nan if has_nan else 1
    expected = np.zeros((len(BOXES), 1, 2, 3))
    for box, _, row, column in np.ndindex(expected.shape):
        left, top, right, bottom = BOXES[box]
        samples = [
            corner_terms(plane, y, x)
            for y in positions(top, bottom, 2, row, ratio, aligned)
            for x in positions(left, right, 3, column, ratio, aligned)
        ]
        values = [np.max(terms) if mode == "max" else sum(terms) for terms in samples] or [0]
        expected[box, 0, row, column] = np.mean(values) if mode == "avg" else np.max(values)
    arguments = {"spatial_scale": 1, "sampling_ratio": ratio, "aligned": aligned, "mode": mode}
    indices = [0] * len(BOXES)
    y = reference.roi_align(plane[None, None], BOXES, indices, output_size=(2, 3), **arguments)
    np.testing.assert_allclose(y, expected, atol=1e-12)


@pytest.mark.parametrize("mode", ["avg", "max", "max_sample"])
def test_a_vast_box_is_bounded_by_the_map(mode):
    arguments = {"output_size": 1, "spatial_scale": 1, "sampling_ratio": 0, "aligned": True}
    x, rois = np.ones((1, 1, 4, 4)), [[0, 0, 0, 1e30, 1e30]]
    y = reference.roi_align(x, rois, None, mode=mode, **arguments)
    assert y.item() == pytest.approx(25e-60 if mode == "avg" else 1, rel=1e-9, abs=0)


def test_roi_pool_has_float32_edges():
    # 57 / 7 rounds up in float32, so the last bin takes a pixel beyond the box.
    x = np.arange(60).reshape(1, 1, 1, 60)
    y = reference.roi_pool(x, [[0, 0, 0, 56, 0]], None, output_size=(1, 7), spatial_scale=1)
    assert y.ravel().tolist() == [8, 16, 24, 32, 40, 48, 57]


def test_an_unknown_plugin_has_no_reference():
    with pytest.raises(ConsistencyError, match="has no reference"):
        reference.evaluate("Other", [], {})
