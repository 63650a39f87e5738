"""Fills a call's tensors and weights: with the spec's test values, or with troublesome ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from checkers.calls import Weights
from checkers.checking import Checked
from checkers.tensors import DType
from checkers.values import ValueRange

Values: TypeAlias = NDArray[np.generic]

DATA_KINDS = ("none", "not finite", "subnormal", "large mean", "constant", "degenerate")


def draw(
    rng: np.random.Generator, dtype: DType, shape: tuple[int, ...], ranges: Sequence[ValueRange]
) -> Values:
    values = np.empty(shape, dtype.value)
    for part in ranges:
        size = shape if part.columns is None else (*shape[:-1], len(part.columns))
        if part.is_whole:
            drawn: Values = rng.integers(int(part.low), int(part.high), size, endpoint=True)
        else:
            drawn = rng.uniform(part.low, part.high, size)
        where = (...,) if part.columns is None else (..., list(part.columns))
        values[where] = np.sort(drawn) if part.is_ascending else drawn
    return values


def call_data(checked: Checked, seed: int, trouble: str) -> dict[str, Values]:
    """Each input and weight by name, in logical shape. `trouble` is one of DATA_KINDS."""
    assert checked.spec is not None
    rng, inputs = np.random.default_rng(seed), checked.call.inputs
    described = {
        of.name: Weights(tensor.dtype, tensor.extents)
        for of, tensor in zip(checked.spec.inputs, inputs, strict=False)
    } | {name: of for name, of in checked.attributes.items() if isinstance(of, Weights)}
    data = {}
    for name, of in described.items():
        ranges = checked.value_ranges(name)
        data[name] = values = draw(rng, of.dtype, of.shape, ranges)
        # Trouble in every tensor at once would leave nothing sound to compare.
        if values.size and values.ndim and rng.random() < 0.6:
            with np.errstate(all="ignore"):
                _spoil(rng, values, of.dtype, ranges, trouble)
    return data


def _spoil(
    rng: np.random.Generator,
    values: Values,
    dtype: DType,
    ranges: Sequence[ValueRange],
    trouble: str,
) -> None:
    some = rng.random(values.shape) < rng.choice([0.03, 0.3, 1])
    # Values that are kept away from zero are gains, which would magnify every rounding error.
    may_shift = all(part.columns is None and part.low <= 0 <= part.high for part in ranges)
    match trouble:
        case "not finite" if dtype.is_float:
            values[some] = rng.choice([np.nan, np.inf, -np.inf], values.shape)[some]
        case "subnormal" if dtype.is_float:
            step = float(np.nextafter(values.dtype.type(0), values.dtype.type(1)))
            tiny = rng.integers(0, 1000, values.shape) * rng.choice([step, -step, 0, -0.0], 1)
            values[some] = (tiny * rng.choice([1, -1], values.shape))[some]
        case "large mean" if dtype.is_float and may_shift:
            values[...] = values.astype(float) + rng.choice([1000, -1000, 100, -4])
        case "constant":
            values[...] = values[..., :1]
        case "degenerate":
            for part in ranges:
                _degenerate(rng, values, dtype, part)


def _degenerate(rng: np.random.Generator, values: Values, dtype: DType, part: ValueRange) -> None:
    """Intervals, such as a box's sides, become odd ones. Indices step out of their range."""
    where = (...,) if part.columns is None else (..., list(part.columns))
    sound = values[where].astype(float)
    if part.is_ascending:
        reach = (part.high - part.low) * 10 ** rng.uniform(0, 4)
        outwards = np.linspace(-reach, reach, sound.shape[-1])
        odd = [sound[..., :1], sound[..., ::-1], np.round(sound), sound + reach, sound + outwards]
    elif part.is_whole:
        odd = [np.array(end) for end in (part.low - 1, part.high + 1, part.low, part.high)]
    else:
        return
    kinds = rng.integers(0, len(odd) + 2, (*sound.shape[:-1], 1) if sound.ndim > 1 else sound.shape)
    values[where] = np.clip(np.choose(kinds, [*odd, sound, sound]), *dtype.limits)
