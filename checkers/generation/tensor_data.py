"""Fills a call's tensors and weights with the spec's test values, or special ones such as NaN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import ml_dtypes  # also gives NumPy bfloat16 and the narrower types
import numpy as np
from numpy.typing import NDArray

from checkers.calls import Weights
from checkers.checking import Checked
from checkers.data_ranges import ValueRange
from checkers.tensors import DType

Values: TypeAlias = NDArray[np.generic]

DATA_KINDS = ("none", "not finite", "subnormal", "large mean", "constant", "degenerate")


def draw(
    rng: np.random.Generator, dtype: DType, shape: tuple[int, ...], ranges: Sequence[ValueRange]
) -> Values:
    values = np.empty(shape, dtype.value)
    for bounds in ranges:
        size = shape if bounds.columns is None else (*shape[:-1], len(bounds.columns))
        if bounds.is_whole:
            drawn: Values = rng.integers(int(bounds.low), int(bounds.high), size, endpoint=True)
        else:
            drawn = rng.uniform(bounds.low, bounds.high, size)
        where = (...,) if bounds.columns is None else (..., list(bounds.columns))
        values[where] = np.sort(drawn) if bounds.is_ascending else drawn
    return values


def call_data(checked: Checked, seed: int, kind: str) -> dict[str, Values]:
    """Each input and weight by name, in logical shape. `kind` is one of DATA_KINDS."""
    assert checked.spec is not None
    rng, inputs = np.random.default_rng(seed), checked.spec.named_inputs(checked.call)
    arrays = {name: Weights(tensor.dtype, tensor.extents) for name, tensor in inputs.items()}
    arrays |= {name: attr for name, attr in checked.attributes.items() if isinstance(attr, Weights)}
    given = {list(inputs)[position]: values for position, values in checked.call.values.items()}
    data = {}
    for name, array in arrays.items():
        if name in given:
            data[name] = np.array(given[name], array.dtype.value).reshape(array.shape)
            continue
        ranges = checked.value_ranges(name)
        data[name] = values = draw(rng, array.dtype, array.shape, ranges)
        # Special values in every tensor at once would leave no ordinary result to compare.
        if values.size and values.ndim and rng.random() < 0.6:
            with np.errstate(all="ignore"):
                _add_special_values(rng, values, array.dtype, ranges, kind)
    return data


def _add_special_values(
    rng: np.random.Generator, values: Values, dtype: DType, ranges: Sequence[ValueRange], kind: str
) -> None:
    mask = rng.random(values.shape) < rng.choice([0.03, 0.3, 1])
    # Values that are kept away from zero are gains, which would magnify every rounding error.
    may_shift = all(bounds.columns is None and bounds.low <= 0 <= bounds.high for bounds in ranges)
    match kind:
        case "not finite" if dtype.is_float:
            values[mask] = rng.choice([np.nan, np.inf, -np.inf], values.shape)[mask]
        case "subnormal" if dtype.is_float:
            info = ml_dtypes.finfo(values.dtype)  # type: ignore[no-untyped-call]
            step, count = float(info.smallest_subnormal), min(2**info.nmant, 1000)
            tiny = rng.integers(0, count, values.shape) * rng.choice([step, -step, 0, -0.0], 1)
            values[mask] = (tiny * rng.choice([1, -1], values.shape))[mask]
        case "large mean" if dtype.is_float and may_shift:
            values[...] = values.astype(float) + rng.choice([1000, -1000, 100, -4])
        case "constant":
            values[...] = values[..., :1]
        case "degenerate":
            for bounds in ranges:
                _degenerate(rng, values, dtype, bounds)


def _degenerate(rng: np.random.Generator, values: Values, dtype: DType, bounds: ValueRange) -> None:
    """Makes intervals, such as a box's sides, empty, inverted or huge, and indices out of range."""
    where = (...,) if bounds.columns is None else (..., list(bounds.columns))
    old = values[where].astype(float)
    if bounds.is_ascending:
        shift = (bounds.high - bounds.low) * 10 ** rng.uniform(0, 4)
        outwards = np.linspace(-shift, shift, old.shape[-1])
        variants = [old[..., :1], old[..., ::-1], np.round(old), old + shift, old + outwards]
    elif bounds.is_whole:
        variants = list(map(np.array, (bounds.low - 1, bounds.high + 1, bounds.low, bounds.high)))
    else:
        return
    rows = (*old.shape[:-1], 1) if old.ndim > 1 else old.shape
    choices = rng.integers(0, len(variants) + 2, rows)
    values[where] = np.clip(np.choose(choices, [*variants, old, old]), *dtype.limits)
