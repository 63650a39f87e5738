"""Closer bounds on a tensor that is a function of another's elements, found when they are needed.

T5 turns each relative position into a bucket with `Where(distance < 8, distance, log(...))`. Bounds
on whole tensors cannot see that the logarithm of 0 is never chosen. An interval for each distance
can.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from checkers import DType
from safe_plugins.onnx.shapes import reals
from safe_plugins.onnx.shapes.bounds import bounds_of, span
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.values import INTEGER_RANGES, REAL_TYPES, Value

Numbers = NDArray[np.float64]

_MAX_CASES = 2**17
_MAX_DEPTH = 64
_MONOTONIC: dict[str, Callable[..., Numbers]] = {  # in each operand
    **reals.MONOTONIC,
    "Min": lambda *operands: reduce(np.minimum, operands),
    "Max": lambda *operands: reduce(np.maximum, operands),
    "And": np.minimum,
    "Or": np.maximum,
    "Not": np.logical_not,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Log": np.log,
    "Exp": np.exp,
    "Cast": np.positive,
    "Clip": np.clip,
    "Where": np.where,
}
_COPIES = {
    "Expand",
    "Flatten",
    "Gather",
    "Reshape",
    "Slice",
    "Squeeze",
    "Tile",
    "Transpose",
    "Unsqueeze",
}


class _Cases(NamedTuple):
    """An interval for each value that an element of `base` can have, or one for all."""

    base: Value | None
    low: Numbers
    high: Numbers

    def merged(self) -> _Cases:
        return _Cases(None, np.asarray(self.low.min()), np.asarray(self.high.max()))


def enclose(ctx: InferenceContext, value: Value) -> tuple[int, int]:
    """Bounds, over the whole profile, on an integer tensor that does not depend on data."""
    with np.errstate(all="ignore"):
        _, low, high = _Evaluation(ctx).cases(value, _MAX_DEPTH).merged()
    return int(low), int(high)


class _Evaluation:
    def __init__(self, ctx: InferenceContext) -> None:
        self._ctx = ctx
        self._done: dict[Value, _Cases] = {}

    def cases(self, value: Value, depth: int) -> _Cases:
        if value not in self._done:
            found = self._derive(value, depth - 1) if depth else None
            self._done[value] = found if found and found.base else self._as_base(value, found)
        return self._done[value]

    def _derive(self, value: Value, depth: int) -> _Cases | None:
        if value.origin is None:
            return None
        name, inputs = value.origin.node.op_type, value.origin.inputs
        if name in _COPIES and inputs[0]:
            return self.cases(inputs[0], depth).merged()
        is_known = name == "Abs" or (name in _MONOTONIC and (name != "Clip" or len(inputs) == 3))
        if not is_known or None in inputs or len(inputs) > 3:
            return None
        operands = [self.cases(one, depth) for one in inputs if one]
        bases = {operand.base for operand in operands if operand.base}
        if len(bases) > 1:
            bases, operands = set(), [operand.merged() for operand in operands]
        return _Cases(next(iter(bases), None), *_apply(name, operands, value.dtype))

    def _as_base(self, value: Value, derived: _Cases | None) -> _Cases:
        low, high = INTEGER_RANGES.get(value.dtype, (-np.inf, np.inf))
        if bounds := bounds_of(self._ctx, value):
            least, most = span(self._ctx, bounds)
            low, high = max(low, least), min(high, most)
        if derived:
            low, high = max(low, float(derived.low)), min(high, float(derived.high))
        if value.dtype in INTEGER_RANGES and 0 < high - low < _MAX_CASES and abs(low) < 2**52:
            numbers = np.arange(low, high + 1, dtype=np.float64)
            return _Cases(value, numbers, numbers)
        return _Cases(None, np.asarray(low, np.float64), np.asarray(high, np.float64))


def _apply(name: str, operands: Sequence[_Cases], dtype: DType | None) -> tuple[Numbers, Numbers]:
    ends = [(operand.low, operand.high) for operand in operands]
    if name == "Abs":
        ((low, high),) = ends
        corners = [np.abs(low), np.abs(high), np.abs(np.clip(0, low, high))]
    elif name == "Cast" and dtype is DType.BOOL:
        ((low, high),) = ends
        corners = [low != 0, high != 0, np.clip(0, low, high) != 0]
    else:
        corners = [_MONOTONIC[name](*corner) for corner in itertools.product(*ends)]
    results = np.array(np.broadcast_arrays(*corners), np.float64)
    low, high = results.min(axis=0), results.max(axis=0)

    # An infinite end stands for any real, NaN included. Only Where can leave such an operand out.
    is_known = np.isfinite(low) & np.isfinite(high)
    for least, most in ends if name != "Where" else ():
        is_known = is_known & np.isfinite(least) & np.isfinite(most)
    if name == "Div":
        is_known = is_known & ((ends[1][0] > 0) | (ends[1][1] < 0))
    if dtype in REAL_TYPES:
        limits = np.finfo(dtype)
        # Libraries compute a logarithm to within a few units in the last place.
        error = 8 * limits.eps * np.maximum(-low, high) + limits.tiny
        error = error * (name in ("Add", "Sub", "Mul", "Div", "Sqrt", "Log", "Exp", "Cast"))
        low, high = low - error, high + error
        is_known = is_known & (np.maximum(-low, high) <= limits.max)
        return np.where(is_known, low, -np.inf), np.where(is_known, high, np.inf)
    lowest, highest = INTEGER_RANGES.get(dtype, (-np.inf, np.inf))
    if name not in ("Min", "Max", "Clip", "Where"):  # the others may overflow, or round a double
        is_known = is_known & (low >= max(lowest, -(2**52))) & (high <= min(highest, 2**52))
    is_known = is_known & (dtype in INTEGER_RANGES)
    return np.where(is_known, np.trunc(low), lowest), np.where(is_known, np.trunc(high), highest)
