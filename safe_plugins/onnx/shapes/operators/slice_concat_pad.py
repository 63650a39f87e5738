"""Shape rules for Slice, Concat, Split and Pad."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from checkers.expressions import (
    Dim,
    all_of,
    any_of,
    ceil_div,
    equal,
    less,
)
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.ir.profile import MAX_EXTENT
from safe_plugins.onnx.shapes import bounds
from safe_plugins.onnx.shapes.inference_context import InferenceContext, axes_in, shape_rule
from safe_plugins.onnx.shapes.values import (
    INTEGER_RANGES,
    MAX_TRACKED,
    Elements,
    Value,
    arrange,
    is_concrete,
    is_small,
    with_axis,
)


@shape_rule("Slice")
def _slice(ctx: InferenceContext) -> list[Value]:
    dims, elements, node = list(ctx.shape()), ctx.value().elements, ctx.node
    starts: Sequence[Dim] = node.integers("starts") if node.opset < 10 else ctx.listed(1)
    ends: Sequence[Dim] = node.integers("ends") if node.opset < 10 else ctx.listed(2)
    axes = axes_in(ctx.constants(3, "axes") or range(len(starts)), len(dims))
    strides = ctx.constants(4) or [1] * len(starts)
    if not len(starts) == len(ends) == len(axes) == len(strides) or 0 in strides:
        raise InvalidNodeError("needs as many starts as ends, axes and steps, and no step of 0")

    kept = bounds.rearranged(ctx, keeps_order=True, keeps_columns=True)
    for axis, start, end, stride in zip(axes, starts, ends, strides, strict=True):
        extent, sizes = dims[axis], ctx.sizes
        highest = extent if stride > 0 else extent - 1
        first = _clamp(ctx, start, extent, 0, highest)
        last = _clamp(ctx, end, extent, 0 if stride > 0 else -1, highest)
        if stride < 0 and end in (2**31 - 1, MAX_EXTENT):  # ONNX Runtime runs on to the front
            last = sizes.either(ctx.describe("has an end on which runtimes disagree"), last, -1)
        span = sizes.simplify(last - first if stride > 0 else first - last)
        count = dims[axis] = sizes.maximum(ceil_div(span, abs(stride)), 0)
        if count != extent or stride < 0:
            is_only_axis = set(with_axis(tuple(dims), axis)) <= {1}
            kept = bounds.sliced(ctx, kept, first, count, stride if is_only_axis else None)
        if elements is not None and isinstance(first, int) and isinstance(count, int):
            elements = elements.take([first + i * stride for i in range(count)], axis)
        else:
            elements = None
    return [ctx.like(dims, elements, kept)]


def _clamp(ctx: InferenceContext, index: Dim, extent: Dim, lowest: int, highest: Dim) -> Dim:
    sizes = ctx.sizes
    if index == MAX_EXTENT:  # no extent is larger, whatever its bounds say
        return highest
    counted = sizes.choose(less(index, 0), index + extent, index)
    return sizes.minimum(sizes.maximum(counted, lowest), highest)


@shape_rule("Concat")
def _concat(ctx: InferenceContext) -> list[Value]:
    values = ctx.values()
    first, *others = shapes = [ctx.shape(index) for index in range(len(values))]
    axis = ctx.axis(len(first))
    if any(len(other) != len(first) for other in others):
        raise InvalidNodeError("joins tensors of different ranks")
    for other in others:
        for dim, partner in zip(with_axis(first, axis), with_axis(other, axis), strict=True):
            ctx.require(equal(dim, partner), "the shapes differ only along the joined axis")
    columns = zip(*shapes, strict=True)
    agreed = (min(column, key=lambda dim: not isinstance(dim, int)) for column in columns)
    joined = with_axis(tuple(agreed), axis, sum(shape[axis] for shape in shapes))

    is_tracked = any(value.elements is not None for value in values) and not ctx.requirements
    if is_tracked and is_small(joined) and len({value.dtype for value in values}) == 1:
        parts = [part for i in range(len(values)) if (part := ctx.elements(i)) is not None]
        if len(parts) == len(values):
            return [ctx.like(joined, np.concatenate(parts, axis))]
    return [ctx.like(joined, None, bounds.joined(ctx, values, axis == len(first) - 1))]


@shape_rule("Split")
def _split(ctx: InferenceContext) -> list[Value]:
    shape, elements, node = ctx.shape(), ctx.value().elements, ctx.node
    axis, count = ctx.axis(len(shape), default=0), max(len(node.outputs), 1)
    extent = shape[axis]
    parts: Sequence[Dim] = ctx.listed(1) if ctx.has(1) else node.integers("split", ())
    if not parts and node.opset >= 18:
        chunk = ceil_div(extent, count)
        parts = [*[chunk] * (count - 1), extent - chunk * (count - 1)]
    parts = parts or [extent // count] * count
    if len(parts) != count or node.integer("num_outputs", count) != count:
        raise InvalidNodeError("needs as many parts as it has outputs")
    is_whole = equal(ctx.sizes.simplify(sum(parts) - extent), 0)
    ctx.require(all_of([is_whole, *(less(-1, part) for part in parts)]), "the parts fill the axis")
    if elements is None or ctx.requirements or not is_concrete(parts):
        return [ctx.like(with_axis(shape, axis, part), None, bounds.subset(ctx)) for part in parts]
    pieces = np.split(elements, np.cumsum(parts)[:-1], axis)
    return [ctx.like(piece.shape, piece) for piece in pieces]


@shape_rule("Pad")
def _pad(ctx: InferenceContext) -> list[Value]:
    dims = list(ctx.shape())
    pads: Sequence[Dim] = ctx.node.integers("pads") if ctx.node.opset < 11 else ctx.listed(1)
    listed = ctx.constants(3)
    axes = axes_in(range(len(dims)) if listed is None else listed, len(dims))
    if len(pads) != 2 * len(axes):
        raise InvalidNodeError(f"has {len(pads)} pads for {len(axes)} axes")
    mode = ctx.node.choice("mode", "constant", "reflect", "edge", "wrap")
    ctx.require_single(2, "the constant")
    is_empty = any_of(equal(dim, 0) for dim in dims)
    if mode == "wrap":
        ctx.require(equal(is_empty, 0), "a tensor that wraps around is not empty")
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        extent, sizes = dims[axis], ctx.sizes
        dims[axis] = sizes.simplify(extent + before + after)
        ctx.require(less(-1, dims[axis]), "negative pads remove no more than there is")
        if mode != "constant":
            kept = extent + sizes.minimum(before, 0) + sizes.minimum(after, 0)
            stays_empty = any_of([less(0, extent), equal(dims[axis], 0)])
            has_edge = sizes.choose(is_empty, stays_empty, less(0, kept))
            ctx.require(has_edge, "there is an edge to repeat")
        if mode == "reflect":
            fits = any_of([is_empty, less(sizes.maximum(before, after), kept)])
            ctx.require(fits, "a reflecting pad is shorter than its axis")
    return [ctx.like(dims, _padded(ctx, pads) if mode == "constant" and listed is None else None)]


def _padded(ctx: InferenceContext, pads: Sequence[Dim]) -> Elements | None:
    """Exporters pad a list of pads."""
    source = ctx.value()
    if source.elements is None or source.dtype not in INTEGER_RANGES or source.elements.ndim != 1:
        return None
    fill = ctx.dims(2) if ctx.has(2) else [0]
    if not is_concrete(pads) or len(fill) != 1 or not 0 <= min(pads) <= max(pads) <= MAX_TRACKED:
        return None
    padded = [*fill * pads[0], *source.elements.tolist(), *fill * pads[1]]
    return arrange(padded, [len(padded)]) if len(padded) <= MAX_TRACKED else None
