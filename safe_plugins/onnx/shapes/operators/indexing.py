"""Shape rules for operators that gather or scatter by a tensor of indices."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from checkers.expressions import equal, less_equal, modulo
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.shapes import bounds
from safe_plugins.onnx.shapes.index_ranges import require_indices
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import (
    INTEGER_RANGES,
    Elements,
    Real,
    Shape,
    Value,
    is_concrete,
    is_small,
    with_axis,
)


def _require_inside(ctx: InferenceContext, extents: Shape) -> None:
    limits = [(-extent, extent - 1) for extent in extents]
    require_indices(ctx, 1, limits, "each index lies inside the axis")


def _operands(ctx: InferenceContext, shape: Shape) -> tuple[Elements, NDArray[np.intp]] | None:
    """The data and the indices, if the output's elements can be picked from them."""
    source, indices = ctx.value(0).elements, ctx.value(1).elements
    if source is None or indices is None or ctx.requirements or not is_small(shape):
        return None
    return (source, indices.astype(np.intp)) if is_concrete(ctx.dims(1)) else None


@shape_rule("Gather")
def _gather(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape(min_rank=1)
    axis = ctx.axis(len(shape), default=0)
    gathered = with_axis(shape, axis, *ctx.shape(1))
    _require_inside(ctx, (shape[axis],))
    if known := _operands(ctx, gathered):
        source, indices = known
        picked = source.take(indices.ravel(), axis)
        return [ctx.like(gathered, picked.reshape(np.array(gathered, int)))]
    return [ctx.like(gathered, _chosen(ctx), bounds.subset(ctx))]


def _chosen(ctx: InferenceContext) -> Elements | None:
    """One of a range, or of a list of sizes by an index that varies."""
    source, index = ctx.value(0), ctx.value(1).elements
    if index is None or index.size != 1 or len(ctx.shape()) != 1:
        return None
    if (known := source.bounds) and known.step is not None:
        first = known.low if known.step > 0 else known.high
        if not isinstance(first, Real):
            position = modulo(index.item(), ctx.shape()[0])
            return np.full(index.shape, ctx.sizes.simplify(first + position * known.step), object)
    if source.elements is None or not source.elements.size or source.dtype not in INTEGER_RANGES:
        return None
    position = index.item() % source.elements.size
    total = sum(equal(position, at) * dim for at, dim in enumerate(ctx.dims(0)))
    return np.full(index.shape, ctx.sizes.simplify(total), object)


def _along_axis(ctx: InferenceContext) -> tuple[Shape, Shape]:
    shape, indices = ctx.shape(min_rank=1), ctx.shape(1)
    axis = ctx.axis(len(shape), default=0)
    if len(indices) != len(shape):
        raise InvalidNodeError("needs data and indices of one rank")
    for other, (dim, limit) in enumerate(zip(indices, shape, strict=True)):
        if other != axis:
            ctx.require(less_equal(dim, limit), "the indices are no larger than the data")
    _require_inside(ctx, (shape[axis],))
    return shape, indices


@shape_rule("GatherElements")
def _gather_elements(ctx: InferenceContext) -> list[Value]:
    shape, gathered = _along_axis(ctx)
    if len(shape) == 1 and (known := _operands(ctx, gathered)):
        return [ctx.like(gathered, known[0][known[1]])]
    return [ctx.like(gathered, None, bounds.subset(ctx))]


@shape_rule("Scatter", "ScatterElements")
def _scatter_elements(ctx: InferenceContext) -> list[Value]:
    shape, indices = _along_axis(ctx)
    ctx.require_shape(2, indices, "the updates have the shape of the indices")
    return [_scattered(ctx, shape)]


def _rows(ctx: InferenceContext, batch: int) -> tuple[Shape, Shape]:
    """The shape of the list of rows of indices, and of what each row selects."""
    shape, (*rows, depth) = ctx.shape(min_rank=1), ctx.shape(1, min_rank=1)
    if not isinstance(depth, int):
        raise UnknownShapeError(ctx.describe("has rows of indices whose length varies"))
    if not 0 <= batch <= len(rows) or batch + depth > len(shape):
        raise InvalidNodeError(f"has rows of {depth} indices for a tensor of rank {len(shape)}")
    for dim, other in zip(rows[:batch], shape, strict=False):
        ctx.require(equal(dim, other), "the data and the indices have the same batch dimensions")
    if depth:
        _require_inside(ctx, shape[batch : batch + depth])
    return tuple(rows), shape[batch + depth :]


@shape_rule("GatherND")
def _gather_nd(ctx: InferenceContext) -> list[Value]:
    rows, selected = _rows(ctx, ctx.node.integer("batch_dims", 0))
    shape = (*rows, *selected)
    if len(ctx.shape()) == 1 and not selected and (known := _operands(ctx, shape)):
        return [ctx.like(shape, known[0][known[1]].reshape(np.array(shape, int)))]
    return [ctx.like(shape, None, bounds.subset(ctx))]


@shape_rule("ScatterND")
def _scatter_nd(ctx: InferenceContext) -> list[Value]:
    rows, selected = _rows(ctx, 0)
    ctx.require_shape(2, (*rows, *selected), "there is one update for each row of indices")
    return [_scattered(ctx, ctx.shape())]


def _scattered(ctx: InferenceContext, shape: Shape) -> Value:
    if ctx.reads_data or ctx.node.text("reduction", "none") != "none":
        return ctx.like(shape)
    known, updates = _operands(ctx, shape), ctx.value(2).elements
    if known and updates is not None and len(shape) == 1 and known[1].size == updates.size:
        elements, positions = known[0].copy(), known[1].ravel() % max(known[0].size, 1)
        if len(set(positions.tolist())) == positions.size:  # otherwise any update may win
            elements[positions] = updates.ravel()
            return ctx.like(shape, elements)
    return ctx.like(shape, None, bounds.either(ctx, [ctx.value(0), ctx.value(2)]))
