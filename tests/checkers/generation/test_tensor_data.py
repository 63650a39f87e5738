import math

import ml_dtypes
import numpy as np
import pytest

from checkers import Call, DType, Tensor, ValueRange, Weights, check
from checkers.generation.tensor_data import DATA_KINDS, call_data, draw

BLOCK = """
inputs: [x, boxes, index, scalar, empty]
attributes: [gain, n]
attribute_types: {gain: float32, n: int32}
weights: [gain]
test_values:
  x: {min: 0, max: 1}
  boxes: [{min: -1, max: 1}, {min: 10, max: 20, columns: [1, 3], ascending: true}]
  index: {min: 120, max: 127}
  gain: {min: 1, max: 2}
"""
SHAPES = {"x": (9, 4, 8), "boxes": (40, 4), "index": (60,), "scalar": (), "empty": (2, 0)}
SEEDS = 40


@pytest.fixture(params=["float16", "bfloat16"])
def checked(toy, request):
    types = {"x": request.param, "index": "int8"}
    inputs = tuple(Tensor(types.get(name, "float32"), shape) for name, shape in SHAPES.items())
    attributes = {"gain": Weights("float32", (8,)), "n": 1}
    return check(Call("Toy", "1", inputs, attributes), toy(BLOCK))


@pytest.fixture
def changed_by(checked):
    """For each seed at which this kind of data changes x: its ordinary values, and the new ones."""

    def pairs(kind):
        both = ([call_data(checked, seed, k)["x"] for k in ("none", kind)] for seed in range(SEEDS))
        return [(old, new) for old, new in both if old.tobytes() != new.tobytes()]

    return pairs


def test_later_ranges_are_drawn_over_earlier_ones():
    ranges = ValueRange(2, 4, is_whole=True), ValueRange(5, 6, columns=(2, 0), is_ascending=True)
    values = draw(np.random.default_rng(0), DType.FLOAT16, (3, 50, 4), ranges)
    assert (values.dtype, values.shape) == (np.float16, (3, 50, 4))
    assert set(values[..., 1].flat) == {2, 3, 4}
    assert (values[..., 1] > values[..., 3]).any()
    assert (values[..., 2] <= values[..., 0]).all()
    assert (values[..., 2].min().round(1), values[..., 0].max().round(1)) == (5, 6)


@pytest.mark.parametrize("kind", DATA_KINDS)
def test_each_tensor_is_filled_and_a_seed_repeats_it(checked, kind):
    for seed in range(3):
        data, again = call_data(checked, seed, kind), call_data(checked, seed, kind)
        assert {name: x.shape for name, x in data.items()} == SHAPES | {"gain": (8,)}
        assert (data["x"].dtype, data["index"].dtype) == (
            checked.call.inputs[0].dtype.value,
            np.int8,
        )
        assert [x.tobytes() for x in data.values()] == [x.tobytes() for x in again.values()]


@pytest.mark.parametrize("kind", ["not finite", "subnormal", "large mean", "constant"])
def test_a_tensor_gets_special_values_at_some_seeds_but_not_all(changed_by, kind):
    assert 0 < len(changed_by(kind)) < SEEDS


def test_a_few_values_or_all_are_not_finite(changed_by):
    arrays = [new.astype(float) for _, new in changed_by("not finite")]
    assert {str(value) for x in arrays for value in x[~np.isfinite(x)]} == {"nan", "inf", "-inf"}
    assert {np.isfinite(x).any() for x in arrays} == {True, False}


def test_subnormals_and_zeros_of_both_signs(changed_by):
    values = np.concatenate([new[new != old] for old, new in changed_by("subnormal")])
    assert (abs(values) < ml_dtypes.finfo(values.dtype).tiny).all()
    assert len({(value == 0, np.signbit(value)) for value in values.astype(float)}) == 4


def test_a_large_mean_shifts_a_whole_tensor(changed_by):
    shifts = [
        np.mean(new.astype(float) - old.astype(float)) for old, new in changed_by("large mean")
    ]
    assert min(shifts) < -999 < 999 < max(shifts)


def test_constant_rows(changed_by):
    assert all((new == old[..., :1]).all() for old, new in changed_by("constant"))


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("not finite", ["index"]),
        ("subnormal", ["index"]),
        ("large mean", ["index", "boxes", "gain"]),
        ("degenerate", ["x", "gain"]),
    ],
)
def test_a_tensor_that_the_kind_does_not_suit_stays_in_range(checked, kind, names):
    for seed in range(8):
        data = call_data(checked, seed, kind)
        for name in names:
            ranges = checked.value_ranges(name)
            assert min(bounds.low for bounds in ranges) <= data[name].min()
            assert data[name].max() <= max(bounds.high for bounds in ranges)


def test_indices_step_out_of_their_range_but_not_their_type(checked):
    arrays = [call_data(checked, seed, "degenerate")["index"] for seed in range(6)]
    assert set(np.concatenate(arrays)) == set(range(119, 128))


def test_intervals_become_empty_inverted_whole_distant_or_huge(toy):
    registry = toy(
        "inputs: [x]\ntest_values: {x: {min: 10, max: 20, columns: [1, 2], ascending: true}}"
    )
    checked = check(Call("Toy", "1", (Tensor("float64", (2, 50, 3)),)), registry)
    kinds = set()
    for seed in range(20):
        old, new = (call_data(checked, seed, k)["x"].reshape(-1, 3) for k in ("none", "degenerate"))
        assert (old[:, 0] == new[:, 0]).all()
        reach = (new[:, 2] - old[:, 2]).max()
        for (low, high), now in zip(old[:, 1:].tolist(), new[:, 1:].round(6).tolist(), strict=True):
            forms = {
                "unchanged": (low, high),
                "empty": (low, low),
                "inverted": (high, low),
                "whole": (round(low), round(high)),
                "distant": (low + reach, high + reach),
                "huge": (low - reach, high + reach),
            }
            kinds.add(next(name for name in forms if math.dist(forms[name], now) < 1e-5))
    assert len(kinds) == 6
