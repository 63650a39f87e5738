"""Shape rules for TopK, NonZero and NonMaxSuppression."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from checkers import DType
from checkers.expressions import (
    Dim,
    all_of,
    less,
    less_equal,
    product,
    truth,
)
from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes import bounds
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import (
    INTEGER_RANGES,
    Bounds,
    Real,
    Value,
    is_concrete,
    with_axis,
)


@shape_rule("TopK")
def _top_k(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape()
    axis = ctx.axis(len(shape), default=-1)
    counts: Sequence[Dim] = [ctx.node.integer("k")] if ctx.node.opset < 10 else ctx.listed(1)
    if len(counts) != 1:
        raise InvalidNodeError("needs one k")
    (k,) = counts
    ctx.require(all_of([less(-1, k), less_equal(k, shape[axis])]), "k fits the axis")
    top = with_axis(shape, axis, k)
    positions = None if ctx.reads_data else Bounds(0, shape[axis] - 1, is_tight=False)
    return [
        ctx.like(top, None, bounds.subset(ctx)),
        ctx.output(DType.INT64, top, None, positions),
    ]


def _count(ctx: InferenceContext, most: Dim) -> Dim:
    count = ctx.unknown("gives a size that depends on data", 0, ctx.sizes.bounds(most)[1])
    if ctx.reads_data:
        ctx.sizes.from_data(count)
    return ctx.sizes.minimum(count, most)


@shape_rule("NonZero")
def _non_zero(ctx: InferenceContext) -> list[Value]:
    shape, sizes, source = ctx.shape(), ctx.sizes, ctx.value()
    rank = len(shape) or ctx.unknown("takes a scalar, on which runtimes disagree", 0, 1)
    if shape and source.elements is not None and source.dtype in INTEGER_RANGES:
        flags = [sizes.simplify(truth(element)) for element in ctx.dims(0)]
        if is_concrete(flags):
            found = Constant.of(np.array(np.reshape(flags, source.elements.shape).nonzero()))
            return [Value.of(found)]
        count = sum(flags)
    elif bounds.is_never_zero(ctx):  # how old exports count from 0 to a size
        count = product(shape)
    else:
        count = _count(ctx, product(shape))
    if len(shape) == 1 and not source.is_data:
        is_all = count == shape[0]
        positions = Bounds(0, sizes.simplify(shape[0] - 1), is_all, 1 if is_all else None)
        return [ctx.output(DType.INT64, (rank, count), None, positions)]
    return [ctx.output(DType.INT64, (rank, count))]


@shape_rule("NonMaxSuppression")
def _non_max_suppression(ctx: InferenceContext) -> list[Value]:
    scores = ctx.ranked(1, 3)
    ctx.require_shape(0, (scores[0], scores[2], 4), "each score has a box of 4 numbers")
    for index in 2, 3, 4:
        ctx.require_single(index, "each limit")
    overlap = ctx.value(3).elements if ctx.has(3) else None
    if overlap is not None and overlap.size == 1 and isinstance(real := overlap.item(), Real):
        ctx.require(int(real.high >= 0 and real.low <= 1), "iou_threshold lies between 0 and 1")
    return [ctx.output(DType.INT64, (_count(ctx, product(scores)), 3))]
