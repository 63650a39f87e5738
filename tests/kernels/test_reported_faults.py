"""Faults that users reported in other libraries, each with the right outcome."""

import numpy as np
import pytest

import safe_plugins as sp
from tests.kernels import cases, tester

GRID = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)


def align(device, x, boxes, indices=None, **changes):
    rois = np.float32(boxes).reshape(-1, 4)
    indices = np.int32(indices or [0] * len(rois))
    usual = {"output_size": (1, 1), "spatial_scale": 1, "sampling_ratio": 1, "aligned": True}
    return tester.check(cases.roi_align(x, rois, indices, **usual | changes), device)


def norm(device, row, dtype, weight_shape=(-1,), **changes):
    x = np.array([row], dtype)
    gamma = np.ones(len(row), np.float32).reshape(weight_shape)
    arguments = {"beta": np.zeros_like(gamma), "epsilon": 1e-5} | changes
    case = cases.skip_layer_norm(x, np.zeros_like(x), gamma, **arguments)
    return tester.check(case, device)[0]


@pytest.mark.parametrize(
    ("aligned", "expected"), [(True, [5, 6, 9, 10]), (False, [7.5, 8.5, 11.5, 12.5])]
)
def test_alignment_moves_samples_by_half_a_pixel(device, aligned, expected):
    y = align(device, GRID, [1, 1, 3, 3], output_size=(2, 2), aligned=aligned)
    assert y.ravel().tolist() == expected


@pytest.mark.parametrize(("mode", "expected"), [("max", 2), ("max_sample", 8)])
def test_the_two_maxima_differ(device, mode, expected):
    x = np.full((1, 1, 2, 2), 8, np.float32)
    assert align(device, x, [0, 0, 2, 2], mode=mode).item() == expected


def test_a_half_map_is_addressed_beyond_column_2048(device):
    x = (np.arange(2056) % 2).astype(np.float16).reshape(1, 1, 1, -1)
    assert align(device, x, [2049, 0, 2050, 1]).item() == 1


@pytest.mark.verifies("RES-6")
def test_no_boxes_and_null_pointers_succeed(device):
    assert align(device, GRID, [], output_size=(2, 2)).shape == (0, 1, 2, 2)


@pytest.mark.verifies("RES-5")
def test_a_bad_batch_index_gives_zero_and_a_fault(device):
    rois = np.float32([[1, 1, 3, 3]] * 2)
    arguments = {"output_size": (1, 1), "spatial_scale": 1, "sampling_ratio": 1, "aligned": True}
    y, faults = tester.run(cases.roi_align(GRID, rois, np.int32([0, 1]), **arguments), device)
    assert (y.ravel().tolist(), faults) == ([7.5, 0], sp.Fault.BATCH_INDEX)


def test_a_huge_box_counts_the_samples_outside_the_map(device):
    y = align(device, np.ones_like(GRID), [0, 0, 400, 400], sampling_ratio=0)
    assert y.item() == pytest.approx(0.00015625, rel=1e-6)


@pytest.mark.verifies("MEM-6")
@pytest.mark.parametrize("mode", ["avg", "max", "max_sample"])
@pytest.mark.parametrize("corner", [1e9, 1e20, 3.4e38])
def test_a_box_too_large_to_walk_finishes(device, mode, corner):
    boxes = [[-corner, -corner, corner, corner], [corner, corner, -corner, -corner]]
    y = align(device, -GRID, boxes, sampling_ratio=0, output_size=(3, 2), mode=mode)
    assert np.abs(y).max() < 1e-12


def test_ceil_mode_drops_a_window_beyond_the_input(device):
    case = cases.max_pool(GRID, kernel=(1, 1), stride=(2, 2), ceil_mode=True)
    assert tester.check(case, device)[0, 0].tolist() == [[0, 2], [8, 10]]


@pytest.mark.verifies("RES-4")
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ([np.nan, 1, 2, 3], "nan"),
        ([1, 2, 3, np.nan], "nan"),
        ([-np.inf] * 4, "-inf"),
        ([-0.0, 0.0, -0.0, -1], "0.0"),
        ([-0.0, -1, -0.0, -1], "-0.0"),
    ],
)
def test_special_values_in_a_maximum(device, dtype, window, expected):
    case = cases.max_pool(np.array(window, dtype).reshape(1, 1, 2, 2), kernel=(2, 2), stride=(2, 2))
    assert str(tester.check(case, device).item()) == expected


def test_a_half_row_does_not_overflow_its_variance(device):
    assert norm(device, [1000, -1000, 1000, -1000], "float16").tolist() == [1, -1, 1, -1]


@pytest.mark.verifies("RES-7")
@pytest.mark.parametrize("weight_shape", [(-1,), (1, 1, -1)])
def test_a_large_mean_costs_no_accuracy(device, weight_shape):
    y = norm(device, [40000, 40001, 40002, 40003], "float32", weight_shape)
    assert y.tolist() == pytest.approx([-1.34164, -0.44721, 0.44721, 1.34164], abs=1e-5)


@pytest.mark.verifies("RES-7")
@pytest.mark.parametrize("epsilon", [0.0, 1e-12])
def test_a_constant_row_gives_beta(device, epsilon):
    beta = np.linspace(-1, 1, 771, dtype=np.float32)
    y = norm(device, [1234.567] * 771, "float32", beta=beta, epsilon=epsilon)
    assert y.tolist() == beta.tolist()


def test_int8_rounds_half_to_even_and_saturates(device):
    beta = np.float32([0.5, 1.5, 2.5, -0.5, -1.5, 127.5, -129, 1e30] * 9)
    y = norm(device, [7] * 72, "int8", beta=beta, scales=(1.0, 1.0, 1.0))
    assert y.tolist() == [0, 2, 2, 0, -2, 127, -128, 127] * 9


@pytest.mark.verifies("DET-1")
def test_a_cancelling_backward_gives_the_same_bits_every_time(device):
    case = cases.roi_align_grad(
        np.float32([1e8, 1, -1e8]).reshape(3, 1, 1, 1),
        np.float32([[0, 0, 0, 1, 1]] * 3),
        None,
        input_shape=(1, 1, 1, 1),
        spatial_scale=1,
        sampling_ratio=1,
        roi_end_mode=2,
    )
    assert len({tester.check(case, device).tobytes() for _ in range(5)}) == 1


def test_offsets_beyond_32_bits_are_accepted(device):
    x, gamma = sp.Tensor("float16", (4194305, 1024)), np.ones(1024, np.float16)
    attributes = {"type_id": 1, "gamma": gamma, "beta": gamma}
    plugin = sp.load("CustomSkipLayerNormPluginDynamic", "6", [x, x], attributes, device=device)
    assert plugin.outputs == (x,)
