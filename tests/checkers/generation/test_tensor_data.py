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
TYPES = {"x": "float16", "index": "int8"}


@pytest.fixture
def checked(toy):
    inputs = tuple(Tensor(TYPES.get(name, "float32"), shape) for name, shape in SHAPES.items())
    attributes = {"gain": Weights("float32", (8,)), "n": 1}
    return check(Call("Toy", "1", inputs, attributes), toy(BLOCK))


@pytest.fixture
def spoilt(checked):
    """For each seed at which the trouble changes x: its sound values, and the new ones."""

    def pairs(trouble, seeds=16):
        both = (
            [call_data(checked, seed, of)["x"] for of in ("none", trouble)] for seed in range(seeds)
        )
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


@pytest.mark.parametrize("trouble", DATA_KINDS)
def test_each_tensor_is_filled_and_a_seed_repeats_it(checked, trouble):
    for seed in range(3):
        data, again = call_data(checked, seed, trouble), call_data(checked, seed, trouble)
        assert {name: of.shape for name, of in data.items()} == SHAPES | {"gain": (8,)}
        assert (data["x"].dtype, data["index"].dtype) == (np.float16, np.int8)
        assert [of.tobytes() for of in data.values()] == [of.tobytes() for of in again.values()]


@pytest.mark.parametrize("trouble", ["not finite", "subnormal", "large mean", "constant"])
def test_a_trouble_strikes_a_tensor_often_but_not_always(spoilt, trouble):
    assert 5 < len(spoilt(trouble)) < 14


def test_a_few_values_or_all_are_not_finite(spoilt):
    arrays = [new for _, new in spoilt("not finite")]
    assert {str(value) for of in arrays for value in of[~np.isfinite(of)]} == {"nan", "inf", "-inf"}
    shares = [np.mean(~np.isfinite(of)) for of in arrays]
    assert {np.digitize(share, [0.1, 0.2, 0.4, 1]) for share in shares} == {0, 2, 4}
    assert all(len({str(value) for value in of.flat}) >= 3 for of in arrays)


def test_subnormals_and_zeros_of_both_signs(spoilt):
    changed = [new[new != old] for old, new in spoilt("subnormal", 24)]
    assert all((abs(of) < np.finfo(np.float16).tiny).all() for of in changed)
    assert all(len(set(np.signbit(of))) == 2 for of in changed if of.size > 20)
    assert {of.any() for of in changed} == {True, False}
    assert max(len(set(of)) for of in changed) > 100


def test_a_large_mean_shifts_a_whole_tensor(spoilt):
    shifts = [np.mean(new.astype(float) - old) for old, new in spoilt("large mean", 30)]
    assert set(np.round(shifts)) == {1000, -1000, 100, -4}


def test_constant_rows(spoilt):
    assert all((new == old[..., :1]).all() for old, new in spoilt("constant"))


@pytest.mark.parametrize(
    ("trouble", "names"),
    [
        ("not finite", ["index"]),
        ("subnormal", ["index"]),
        ("large mean", ["index", "boxes", "gain"]),
        ("degenerate", ["x", "gain"]),
    ],
)
def test_what_a_trouble_does_not_suit_stays_sound(checked, trouble, names):
    for seed in range(8):
        data = call_data(checked, seed, trouble)
        for name in names:
            ranges = checked.value_ranges(name)
            assert min(of.low for of in ranges) <= data[name].min()
            assert data[name].max() <= max(of.high for of in ranges)


def test_indices_step_out_of_their_range_but_not_their_type(checked):
    arrays = [call_data(checked, seed, "degenerate")["index"] for seed in range(6)]
    assert set(np.concatenate(arrays)) == set(range(119, 128))
    assert all(len(set(of)) > 4 for of in arrays)


def test_intervals_become_empty_inverted_whole_distant_or_huge(toy):
    registry = toy(
        "inputs: [x]\ntest_values: {x: {min: 10, max: 20, columns: [1, 2], ascending: true}}"
    )
    checked = check(Call("Toy", "1", (Tensor("float64", (2, 50, 3)),)), registry)
    kinds, reaches = set(), []
    for seed in range(20):
        old, new = (
            call_data(checked, seed, of)["x"].reshape(-1, 3) for of in ("none", "degenerate")
        )
        assert (old[:, 0] == new[:, 0]).all()
        reaches.append(reach := (new[:, 2] - old[:, 2]).max())
        for (low, high), now in zip(old[:, 1:].tolist(), new[:, 1:].round(6).tolist(), strict=True):
            forms = {
                "sound": (low, high),
                "empty": (low, low),
                "inverted": (high, low),
                "whole": (round(low), round(high)),
                "distant": (low + reach, high + reach),
                "huge": (low - reach, high + reach),
            }
            kinds.add(
                next(
                    kind
                    for kind, of in forms.items()
                    if abs(of[0] - now[0]) + abs(of[1] - now[1]) < 1e-5
                )
            )
    assert len(kinds) == 6
    assert 10 <= min(filter(None, reaches)) < 100 < 10_000 < max(reaches) <= 100_000
