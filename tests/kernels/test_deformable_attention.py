"""Deformable attention's results, on every back end."""

import numpy as np
import pytest

import safe_plugins as sp
from safe_plugins import reference
from tests.kernels import attention_cases, tester
from tests.kernels.attention_cases import arrays, case


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.verifies("MEM-4", "DET-1", "DET-2", "RES-11", "RES-12")
@pytest.mark.parametrize("group", attention_cases.GROUPS)
def test_it_is_within_its_bound_with_the_right_faults(device, rng, group):
    for one in group(rng):
        tester.check(one, device)


def test_known_values(device):
    """On a level of [[1, 2, 3], [4, 5, 6]]: a centre, between four, an edge, a corner, outside."""
    value = np.float32([9, 1, 2, 3, 4, 5, 6, 9]).reshape(1, 8, 1, 1)
    places = np.float32([(0.5, 0.25), (2 / 3, 0.5), (0, 0.75), (1, 1), (1.25, 0.5)])
    weights = np.full((1, 5, 1, 1, 1), 2, np.float32)
    inputs = value, np.int32([[2, 3]]), np.int32([1]), places.reshape(1, 5, 1, 1, 1, 2), weights
    assert tester.check(case(inputs), device).ravel() == pytest.approx([4, 8, 4, 3, 0])


@pytest.mark.verifies("RES-11")
def test_a_value_that_no_sample_reads_has_no_effect(device, rng):
    value, shapes, starts, *samples = arrays(rng, channels=5)
    clean = tester.check(case([value, shapes, starts, *samples]), device)
    padded = np.pad(value, [(0, 0), (3, 3), (0, 0), (0, 0)], constant_values=np.nan)
    assert np.array_equal(tester.check(case([padded, shapes, starts + 3, *samples]), device), clean)


@pytest.mark.verifies("RES-11")
def test_a_sum_that_overflows_is_nan_and_a_fault(rng):
    value, *table, locations, weights = arrays(rng)
    value[0, :, 0, 0], locations[:] = 3e38, 0.5
    with pytest.raises(sp.DataFault, match="not finite") as caught:
        sp.deformable_attention(value, *table, locations, np.ones_like(weights))
    is_nan = np.isnan(caught.value.out)
    assert is_nan[0, :, 0, 0].all()
    assert is_nan.sum() == locations.shape[1]


def test_the_longest_level_loses_no_accuracy(device, rng):
    """A float32 position would be off by up to an eighth of a pixel."""
    inputs = arrays(rng, levels=[(1, 2**22)], channels=1, heads=1, images=1, queries=50)
    expected = reference.deformable_attention(*inputs)
    assert np.abs(tester.check(case(inputs), device) - expected).max() < 1e-6


def test_float16_is_within_a_thousandth_in_rms(rng):
    levels = (100, 167), (50, 84), (25, 42), (13, 21)
    inputs = arrays(rng, levels=levels, channels=32, points=4, images=1, queries=100)
    exact = reference.deformable_attention(*inputs)
    result = sp.deformable_attention(inputs[0].astype(np.float16), *inputs[1:])
    assert np.linalg.norm(result - exact) < 1e-3 * np.linalg.norm(exact)


def test_it_needs_no_workspace(device, rng):
    one = case(arrays(rng))
    assert sp.load(one.plugin, one.version, one.inputs, {}, device=device).workspace_size == 0


@pytest.mark.torch
@pytest.mark.verifies("RES-3")
def test_it_matches_grid_sample(rng):
    torch = pytest.importorskip("torch")
    inputs = arrays(rng, levels=[(9, 14), (5, 7), (1, 3)], points=4, queries=40)
    value, locations, weights = (torch.from_numpy(inputs[at]).double() for at in (0, 3, 4))
    total = 0
    for level, ((height, width), start) in enumerate(zip(*inputs[1:3], strict=True)):
        maps = value[:, start : start + height * width].unflatten(1, (height, width))
        grid = (2 * locations[:, :, :, level] - 1).transpose(1, 2).flatten(0, 1)
        sampled = torch.nn.functional.grid_sample(
            maps.permute(0, 3, 4, 1, 2).flatten(0, 1), grid, align_corners=False
        )
        total += torch.einsum(
            "nmdqp,nqmp->nqmd", sampled.unflatten(0, (2, 2)), weights[:, :, :, level]
        )
    assert np.abs(reference.deformable_attention(*inputs) - total.numpy()).max() < 1e-12
    assert np.abs(sp.deformable_attention(*inputs) - total.numpy()).max() < 1e-5
