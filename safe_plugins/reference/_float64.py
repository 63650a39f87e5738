"""Conversions to and from the float64 arrays in which the references compute."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles: TypeAlias = NDArray[np.float64]

# Below +0 and above every negative float32. NumPy's maximum leaves the order of the zeros open.
_NEGATIVE_ZERO = -np.finfo(np.float64).tiny


def doubles(values: ArrayLike) -> Doubles:
    return np.asarray(values, np.float64)


def channels_last(values: ArrayLike) -> Doubles:
    return np.ascontiguousarray(np.moveaxis(np.asarray(values), 1, -1), np.float64)


def channels_first(values: Doubles) -> Doubles:
    return np.ascontiguousarray(np.moveaxis(values, -1, 1))


def as_field(value: float) -> float:
    return float(np.float32(value))


def with_zeros_ordered(values: ArrayLike) -> Doubles:
    """A copy in which +0 beats -0. `with_zeros_restored` undoes it."""
    ordered = np.array(values, np.float64)
    ordered[(ordered == 0) & np.signbit(ordered)] = _NEGATIVE_ZERO
    return ordered


def with_zeros_restored(ordered: Doubles) -> Doubles:
    return np.where(ordered == _NEGATIVE_ZERO, -0.0, ordered)
