"""The floating-point arithmetic by which exporters compute sizes.

A real is followed in three ways. Its range always holds, since rounding is monotonic. Its ratio is
kept while nothing is rounded. Its table, computed in the tensor's own precision, is kept while it
depends on one dimension.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from checkers import DType
from checkers.expressions import Dim, ceil_div, equal, less, less_equal, negation, truth
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.sizes import Sizes
from safe_plugins.onnx.shapes.values import Ratio, Real

_INEXACT = "computes a size in floating point, which is followed only within bounds"

MONOTONIC: dict[str, np.ufunc] = {  # each is monotonic in each operand, and correctly rounded
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Min": np.minimum,
    "Max": np.maximum,
    "Neg": np.negative,
    "Sign": np.sign,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Sqrt": np.sqrt,
}
_FUNCTIONS = MONOTONIC | {"Reciprocal": np.reciprocal}
_ZERO = Real(0.0, 0.0)


def from_integer(sizes: Sizes, dim: Dim, dtype: DType) -> Real | None:
    dim = sizes.simplify(dim)
    low, high = sizes.bounds(dim)
    if max(-low, high) > 2**53:  # going through a double would round twice
        return None
    table = sizes.tables[dim].table
    has_room = table is not None and sizes.tables.has_room(table.size)
    reals = np.asarray(table, np.float64) if has_room else None
    return rounded(sizes, Real(low, high, Ratio(dim, 1), dim, reals), dtype)


def rounded(sizes: Sizes, real: Real, dtype: DType) -> Real | None:
    """A Cast between floating-point types."""
    with np.errstate(all="ignore"):
        low, high = np.array([real.low, real.high], np.float64).astype(dtype).tolist()
        table = None if real.table is None else real.table.astype(dtype).astype(np.float64)
    if not (math.isfinite(low) and math.isfinite(high)):
        return None
    return Real(low, high, real.ratio and _kept(sizes, real.ratio, dtype), real.source, table)


def compute(sizes: Sizes, name: str, operands: Sequence[Real], dtype: DType) -> Real | None:
    """One element of the operator `name`'s result. None if it is not known."""
    match name, operands:
        case "Relu", [real]:
            name, operands = "Max", [real, _ZERO]
        case "Abs", [real] if negated := compute(sizes, "Neg", operands, dtype):
            name, operands = "Max", [real, negated]
        case "Pow", [base, Real(2, 2)]:
            name, operands = "Mul", [base, base]
        case "Pow", [base, Real(0.5, 0.5)]:
            name, operands = "Sqrt", [base]
    function = _FUNCTIONS.get(name)
    if function is None or function.nin != len(operands):
        return None
    if name in ("Div", "Reciprocal") and operands[-1].low <= 0 <= operands[-1].high:
        return None
    corners = list(itertools.product(*((operand.low, operand.high) for operand in operands)))
    source, columns = _tables(sizes, operands)
    with np.errstate(all="ignore"):
        ends = function(*np.array(corners, dtype).T)
        table = function(*(column.astype(dtype) for column in columns)) if columns else None
    if not np.isfinite(ends).all():
        return None
    if table is not None:
        ends = table.astype(np.float64)
        table = ends if sizes.tables.has_room(ends.size) else None
    low, high = float(ends.min()), float(ends.max())
    if low == high:
        return Real(low, high)
    ratios = [ratio for operand in operands if (ratio := _ratio(operand))]
    exact = _on_ratios(sizes, name, ratios) if len(ratios) == len(operands) else None
    return Real(low, high, exact and _kept(sizes, exact, dtype), source, table)


def choose(sizes: Sizes, condition: Dim, then: Real, otherwise: Real) -> Real:
    """One element of a Where."""
    low, high = min(then.low, otherwise.low), max(then.high, otherwise.high)
    whole = _over_one_denominator([then, otherwise])
    if whole is None:
        return Real(low, high)
    first, second, denominator = whole
    ratio = Ratio(sizes.choose(condition, first, second), denominator)
    return Real(low, high, _kept(sizes, ratio, DType.FLOAT32))


def compare(ctx: InferenceContext, name: str, left: Real, right: Real) -> Dim:
    """One element of a comparison."""
    match name:
        case "Greater":
            return compare(ctx, "Less", right, left)
        case "GreaterOrEqual":
            return compare(ctx, "LessOrEqual", right, left)
    tests = {"Less": (less, np.less), "LessOrEqual": (less_equal, np.less_equal)}
    on_dims, on_arrays = tests.get(name, (equal, np.equal))
    if left.high < right.low or right.high < left.low:
        return int(on_arrays(left.low, right.low))
    if whole := _over_one_denominator([left, right]):
        return ctx.sizes.simplify(on_dims(*whole[:2]))
    source, columns = _tables(ctx.sizes, [left, right])
    known = ctx.sizes.with_table(source, on_arrays(*columns).astype(np.int64)) if columns else None
    return ctx.unknown(_INEXACT, 0, 1) if known is None else truth(known)


def is_nonzero(ctx: InferenceContext, real: Real) -> Dim:
    return negation(compare(ctx, "Equal", real, _ZERO))


def to_integer(ctx: InferenceContext, real: Real) -> Dim:
    """Rounds towards zero."""
    sizes, low, high = ctx.sizes, int(real.low), int(real.high)
    if low == high:
        return low
    if real.ratio:
        top, bottom, _ = real.ratio
        return sizes.choose(less(top, 0), ceil_div(top, bottom), top // bottom)
    known = None
    if real.table is not None and max(-low, high) < 2**62:
        known = sizes.with_table(real.source, real.table.astype(np.int64))
    return ctx.unknown(_INEXACT, low, high, source=real) if known is None else known


def range_length(ctx: InferenceContext, start: Real, limit: Real, delta: Real) -> Dim | None:
    """None unless single and double precision agree on it."""
    sizes, lengths = ctx.sizes, set()
    for dtype in DType.FLOAT32, DType.FLOAT64:
        span = compute(sizes, "Sub", [limit, start], dtype)
        steps = span and compute(sizes, "Div", [span, delta], dtype)
        whole = steps and compute(sizes, "Ceil", [steps], dtype)
        lengths.add(None if whole is None else sizes.maximum(to_integer(ctx, whole), 0))
    return lengths.pop() if len(lengths) == 1 else None


def is_exact(real: Real, dtype: DType | None) -> bool:
    """Whether it has so few binary places that no sum up to its size is rounded."""
    ratio = _ratio(real)
    if ratio is None or ratio.is_rounded or ratio.denominator not in (1, 2, 4, 8):
        return False
    return bool(max(-real.low, real.high) <= 2 ** (np.finfo(dtype or DType.FLOAT16).nmant - 2))


def _tables(sizes: Sizes, operands: Sequence[Real]) -> tuple[Dim, list[NDArray[np.float64]]]:
    """The operands' values along the one dimension on which they depend. Empty if there is none."""
    varying = [real for real in operands if real.low != real.high]
    names = {sizes.tables[real.source].symbols for real in varying}
    if len(names) != 1 or any(real.table is None for real in varying):
        return 0, []
    columns = (real.table if real in varying else real.low for real in operands)
    return varying[0].source, [np.asarray(column, np.float64) for column in columns]


def _ratio(real: Real) -> Ratio | None:
    return Ratio(*real.low.as_integer_ratio()) if real.low == real.high else real.ratio


def _over_one_denominator(reals: Sequence[Real]) -> tuple[Dim, Dim, Dim] | None:
    """Both numerators, and the denominator."""
    first, second = map(_ratio, reals)
    if first is None or second is None or first.is_rounded or second.is_rounded:
        return None
    (a, b, _), (c, d, _) = first, second
    return a * d, c * b, b * d


def _on_ratios(sizes: Sizes, name: str, ratios: Sequence[Ratio]) -> Ratio | None:
    """The result before it is rounded."""
    match name, ratios:
        case "Floor", [(top, bottom, _)]:
            return Ratio(top // bottom, 1)
        case "Ceil", [(top, bottom, _)]:
            return Ratio(ceil_div(top, bottom), 1)
        case "Neg", [(top, bottom, is_rounded)]:
            return Ratio(-top, bottom, is_rounded)
        case "Mul", [(a, b, False), (c, d, False)]:
            return Ratio(a * c, b * d)
        case "Div", [(a, b, False), (c, d, False)] if sizes.bounds(c)[0] > 0:
            return Ratio(a * d, b * c)
        case "Add" | "Sub", [(a, b, False), (c, d, False)]:
            return Ratio(a * d + c * b if name == "Add" else a * d - c * b, b * d)
        case "Min" | "Max", [(a, b, False), (c, d, False)]:
            return Ratio((sizes.minimum if name == "Min" else sizes.maximum)(a * d, c * b), b * d)
    return None


def _kept(sizes: Sizes, ratio: Ratio, dtype: DType) -> Ratio | None:
    """What is still known of `ratio` once it is rounded to `dtype`.

    A quotient that is not whole lies at least 1/denominator from an integer. Rounding moves it by
    less than that while the numerator fits the significand.
    """
    top, bottom, _ = sizes.simplify.cancel(ratio.numerator, ratio.denominator, if_nonzero=True)
    (low, high), (least, most), limits = sizes.bounds(top), sizes.bounds(bottom), np.finfo(dtype)
    if max(-low, high) >= 2 ** (limits.nmant + 1) or least < 1 or most > 2**-limits.minexp:
        return None
    is_binary = isinstance(bottom, int) and bottom.bit_count() == 1
    return Ratio(top, bottom, ratio.is_rounded or not is_binary)
