"""Bounds on the elements of tensors that follow from shapes, such as a range of positions.

They decide whether an index fits its axis. Bounds that are not tight can prove that, but can never
refute it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from checkers import DType
from checkers.expressions import Dim, Expr, any_of, equal, less
from safe_plugins.onnx.shapes import reals
from safe_plugins.onnx.shapes.arithmetic import COMPARISONS, compute, convert, fits, join
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.values import (
    INTEGER_RANGES,
    MAX_COLUMNS,
    Bounds,
    Element,
    Real,
    Shape,
    Value,
    arrange,
    is_concrete,
    is_small,
)

_MONOTONIC = {  # in each operand
    *("Add", "Sub", "Mul", "Div", "Min", "Max", "Neg", "Sign", "Relu", "Floor", "Ceil", "Round"),
    *("Not", "And", "Or", *COMPARISONS),
} - {"Equal"}


def bounds_of(ctx: InferenceContext, value: Value) -> Bounds | None:
    elements = value.elements
    if elements is None or not elements.size:
        return value.bounds
    listed = elements.ravel().tolist()
    if is_concrete(listed) and value.dtype is not DType.UINT64:
        return Bounds.of(np.array(listed, np.int64).reshape(elements.shape))
    if value.is_data:
        listed = [one for one in listed if not isinstance(one, Real) and not ctx.sizes.reasons(one)]
    return _around(ctx, listed, value.dtype)


def _around(
    ctx: InferenceContext, elements: Iterable[Element | None], dtype: DType | None
) -> Bounds | None:
    distinct = list(dict.fromkeys(elements))
    low, high = (join(ctx, name, distinct, dtype) for name in ("Min", "Max"))
    return None if low is None or high is None else Bounds(low, high)


def anything(dtype: DType | None) -> Bounds | None:
    return Bounds(*INTEGER_RANGES[dtype], is_tight=False) if dtype in INTEGER_RANGES else None


def _loose(bounds: Bounds | None, *, beside_data: bool) -> Bounds | None:
    """For some of the elements, which may all be among those from data."""
    return bounds and Bounds(bounds.low, bounds.high, _is_uniform(bounds) and not beside_data)


def _selects_by_data(ctx: InferenceContext) -> bool:
    return any(value and value.is_data for value in ctx.inputs[1:])


def _is_uniform(bounds: Bounds) -> bool:
    low, high = bounds.low, bounds.high
    return low == high or (
        isinstance(low, Real) and isinstance(high, Real) and low.low == high.high
    )


def rearranged(
    ctx: InferenceContext, *, keeps_order: bool = False, keeps_columns: bool = False
) -> Bounds | None:
    """For an output that has every element of input 0, and no other."""
    bounds = bounds_of(ctx, ctx.value())
    if bounds is None:
        return None
    columns = bounds.columns if keeps_columns else ()
    return replace(bounds, step=bounds.step if keeps_order else None, columns=columns)


def subset(ctx: InferenceContext) -> Bounds | None:
    """For an output that has some of the elements of input 0."""
    if _selects_by_data(ctx):
        return None
    return _loose(bounds_of(ctx, ctx.value()), beside_data=ctx.reads_data)


def sliced(
    ctx: InferenceContext, bounds: Bounds | None, first: Dim, count: Dim, stride: int | None
) -> Bounds | None:
    """`stride` is None unless the other axes are all 1."""
    if bounds is None or _selects_by_data(ctx):
        return None
    low, high, gap = bounds.low, bounds.high, bounds.step
    if gap is None or stride is None or isinstance(low, Real) or isinstance(high, Real):
        return _loose(bounds, beside_data=ctx.reads_data)
    start = ctx.sizes.simplify((low if gap > 0 else high) + first * gap)
    last = ctx.sizes.simplify(start + (count - 1) * (gap * stride))
    return Bounds(*((start, last) if gap * stride > 0 else (last, start)), step=gap * stride)


def joined(
    ctx: InferenceContext, values: Sequence[Value], along_columns: bool = False
) -> Bounds | None:
    """For an output that has every element of `values`."""
    dtype = values[0].dtype
    if dtype not in INTEGER_RANGES and any(value.is_data for value in values):
        return None
    present = [value for value in values if 0 not in (value.shape or ())]
    parts = [bounds_of(ctx, one) or (None if one.is_data else anything(dtype)) for one in present]
    if dtype not in INTEGER_RANGES and None in parts:
        return None
    known = [part for part in parts if part]
    whole = _around(ctx, (end for part in known for end in (part.low, part.high)), dtype)
    if whole is None:
        return None
    widths = [(value.shape or (1,))[-1] for value in present]
    columns: list[Bounds | None] = []
    if along_columns and is_concrete(widths) and sum(widths) <= MAX_COLUMNS:
        for value, part, width in zip(present, parts, widths, strict=True):
            column = part if width == 1 else _loose(part, beside_data=value.is_data)
            columns += (part and part.columns) or [column] * width
    # The ends of an empty part do not occur. Where all are empty, bounds mean nothing anyway.
    axes = zip(*(value.shape or () for value in present), strict=False)
    may_be_empty = any(
        ctx.sizes.may_be(dim, 0) for dims in axes if len({*dims}) > 1 for dim in dims
    )
    is_tight = all(part.is_tight for part in known) and not may_be_empty
    return replace(whole, is_tight=is_tight, columns=tuple(columns))


def either(ctx: InferenceContext, values: Sequence[Value]) -> Bounds | None:
    """For an output that has some of the elements of `values`."""
    return _loose(joined(ctx, values), beside_data=any(value.is_data for value in values))


def cast(ctx: InferenceContext, bounds: Bounds | None, dtype: DType | None) -> Bounds | None:
    if bounds is None:
        return None
    ends = (bounds.low, bounds.high)
    if dtype is DType.BOOL and not _is_uniform(bounds):
        return Bounds(1, 1) if _excludes_zero(ctx, bounds) else Bounds(0, 1, is_tight=False)
    is_wrapped = dtype in INTEGER_RANGES and not all(
        isinstance(end, Real) or fits(ctx.sizes, end, dtype) for end in ends
    )
    low = convert(ctx, bounds.low, dtype)
    high = low if _is_uniform(bounds) else convert(ctx, bounds.high, dtype)
    if low is None or high is None or (is_wrapped and not _is_uniform(bounds)):
        return None
    if isinstance(low, Real) or isinstance(bounds.low, Real) or is_wrapped or dtype is DType.BOOL:
        return Bounds(low, high, bounds.is_tight)
    return bounds


def elementwise(
    ctx: InferenceContext, name: str, values: Sequence[Value], dtype: DType | None
) -> Bounds | None:
    deciding = values[:1] if name == "Where" else values
    if any(value.is_data and not bounds_of(ctx, value) for value in deciding):
        return None
    found = _elementwise(ctx, name, values, dtype)
    if name != "Where" and any(value.is_data for value in values):  # and some elements are not
        return _loose(found or anything(dtype), beside_data=True)
    return found


def _elementwise(
    ctx: InferenceContext, name: str, values: Sequence[Value], dtype: DType | None
) -> Bounds | None:
    limited = anything(dtype) if name in ("Min", "Max") else None
    operands = [bounds for value in values if (bounds := bounds_of(ctx, value) or limited)]
    if name == "Where":
        match bounds_of(ctx, values[0]):
            case Bounds(int(low), int(high)) if low == high:
                chosen = bounds_of(ctx, values[1 if low else 2])
                return chosen and Bounds(chosen.low, chosen.high, chosen.is_tight)
        return either(ctx, values[1:])
    if len(operands) != len(values):
        return None
    if name == "Abs" and not _is_uniform(operands[0]):
        ends = [compute(ctx, name, [end], dtype) for end in (operands[0].low, operands[0].high)]
        largest = join(ctx, "Max", ends, dtype)
        return Bounds(0, largest, is_tight=False) if isinstance(largest, int | Expr) else None
    if name in ("Div", "Mod") and span(ctx, operands[1])[0] <= 0:
        return None
    if name == "Mod" and not all(map(_is_uniform, operands)):
        return _remainder(ctx, *operands)
    if name not in _MONOTONIC and not all(map(_is_uniform, operands)):
        return None
    corners = itertools.product(*(dict.fromkeys((one.low, one.high)) for one in operands))
    ends = [compute(ctx, name, corner, dtype) for corner in corners]
    # An overflow makes an end unknown, and then the ends no longer enclose the rest.
    if any(not isinstance(end, Real | None) and _overflows(ctx, end, dtype) for end in ends):
        return None
    found = _around(ctx, ends, dtype)
    is_tight = all(one.is_tight for one in operands) and _are_independent(values, operands)
    return found and replace(found, is_tight=is_tight, step=_step(name, values, operands))


def _overflows(ctx: InferenceContext, end: Dim, dtype: DType | None) -> bool:
    return dtype is not DType.BOOL and ctx.sizes.bounds(end) == INTEGER_RANGES[dtype]


def _are_independent(values: Sequence[Value], operands: Sequence[Bounds]) -> bool:
    """Whether each element of one operand meets each element of the others."""
    axes = [
        axis
        for value, bounds in zip(values, operands, strict=True)
        for axis, dim in enumerate(reversed(value.shape or ()))
        if dim != 1 and not _is_uniform(bounds)
    ]
    return len(axes) == len(set(axes))


def _step(name: str, values: Sequence[Value], operands: Sequence[Bounds]) -> int | None:
    for varying, single in ((0, 1), (1, 0)) if len(values) == 2 else ():
        gap, constant = operands[varying].step, operands[single].low
        is_single = set(values[single].shape or ()) <= {1} and _is_uniform(operands[single])
        if gap is not None and is_single:
            if name in ("Add", "Sub"):
                return -gap if name == "Sub" and varying else gap
            if name == "Mul" and isinstance(constant, int):
                return gap * constant
    return None


def _remainder(ctx: InferenceContext, dividend: Bounds, divisor: Bounds) -> Bounds | None:
    if isinstance(divisor.high, Real) or isinstance(dividend.high, Real):
        return None
    most = ctx.sizes.simplify(divisor.high - 1)
    if span(ctx, dividend)[0] >= 0:
        return Bounds(0, ctx.sizes.minimum(most, dividend.high), is_tight=False)
    return Bounds(-most if ctx.node.integer("fmod", 0) else 0, most, is_tight=False)


def cumulative(ctx: InferenceContext, length: Dim, is_exclusive: bool) -> Bounds | None:
    """Of the running sums of input 0."""
    bounds = None if ctx.reads_data else bounds_of(ctx, ctx.value())
    if bounds is None:
        return None
    counts = (1 - is_exclusive, length - int(is_exclusive))
    ends = [_sum(ctx, end, count) for end in (bounds.low, bounds.high) for count in counts]
    is_uniform = _is_uniform(bounds)
    found = _around(ctx, ends, ctx.value().dtype)
    if found is None or (isinstance(found.low, Real) and not is_uniform):
        return None
    return replace(found, is_tight=is_uniform)


def _sum(ctx: InferenceContext, element: Element, count: Dim) -> Element | None:
    """Of `count` copies of an element of input 0. None if it may overflow or be rounded."""
    dtype = ctx.value().dtype
    if not isinstance(element, Real):
        total = ctx.sizes.simplify(element * count)
        return total if fits(ctx.sizes, total, dtype) else None
    factor = convert(ctx, count, dtype)
    rounded = None if factor is None else compute(ctx, "Mul", (element, factor), dtype)
    is_exact = isinstance(rounded, Real) and reals.is_exact(rounded, dtype)
    return rounded if is_exact and reals.is_exact(element, dtype) else None


def reduced(ctx: InferenceContext, joiner: str, shape: Shape, count: Dim) -> Value:
    """The output of a reduction that joins `count` elements of input 0 into each of its own."""
    bounds = None if ctx.reads_data else bounds_of(ctx, ctx.value())
    if bounds is None or joiner == "Mul":
        return ctx.like(shape)
    total = None
    if joiner == "Add":
        total = _sum(ctx, bounds.low, count)
        if total is None or not _is_uniform(bounds):
            return ctx.like(shape)
    elif ctx.sizes.may_be(count, 0):
        return ctx.like(shape)
    elif bounds.is_tight and set(shape) <= {1}:
        total = bounds.low if joiner == "Min" else bounds.high
    if total is None:
        return ctx.like(shape, None, _loose(bounds, beside_data=False))
    if is_small(shape):
        return ctx.like(shape, np.broadcast_to(arrange([total], ()), shape))
    return ctx.like(shape, None, Bounds(total, total))


def require_nonzero(ctx: InferenceContext, index: int, rule: str) -> None:
    """Of those elements of an integer input that do not come from data."""
    value, sizes = ctx.value(index), ctx.sizes
    if value.elements is not None:
        for dim in ctx.dims(index):
            if not (value.is_data and sizes.reasons(dim)):
                ctx.require(equal(equal(dim, 0), 0), rule)
        return
    known = value.bounds
    if known is None or isinstance(known.low, Real) or isinstance(known.high, Real):
        ctx.require_unfollowed(index, rule)
        return
    is_empty = any_of(equal(dim, 0) for dim in ctx.shape(index))
    holds = sizes.simplify(any_of([is_empty, less(0, known.low), less(known.high, 0)]))
    is_certain = known.is_tight and (sizes.bounds(known.low)[0] >= 0 or known.step in (1, -1))
    if holds != 1 and not is_certain:
        holds = any_of([holds, ctx.unknown("has a divisor that may hold a zero", 0, 1)])
    ctx.require(holds, rule)


def is_never_zero(ctx: InferenceContext) -> bool:
    bounds = None if ctx.reads_data else bounds_of(ctx, ctx.value())
    return bounds is not None and _excludes_zero(ctx, bounds)


def _excludes_zero(ctx: InferenceContext, bounds: Bounds) -> bool:
    low, high = span(ctx, bounds)
    return low > 0 or high < 0


def span(ctx: InferenceContext, bounds: Bounds) -> tuple[float, float]:
    """Over the whole profile."""
    low, high = bounds.low, bounds.high
    return (
        low.low if isinstance(low, Real) else ctx.sizes.bounds(low)[0],
        high.high if isinstance(high, Real) else ctx.sizes.bounds(high)[1],
    )
