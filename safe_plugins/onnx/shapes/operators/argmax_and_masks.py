"""Shape rules for the operators that find, mark or reverse positions along an axis."""

from __future__ import annotations

from checkers import DType
from checkers.expressions import Dim, equal, less
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.arithmetic import convert
from safe_plugins.onnx.shapes.index_ranges import require_between
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import Real, Value, with_axis


@shape_rule("ArgMax", "ArgMin")
def _arg_extreme(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape()
    axis = ctx.axis(len(shape), default=0)
    ctx.require(less(0, shape[axis]), "the axis is not empty")
    kept = [1] * bool(ctx.node.integer("keepdims", 1))
    return [ctx.output(DType.INT64, with_axis(shape, axis, *kept))]


def _depth(ctx: InferenceContext) -> Dim:
    """It may be given as a real, which is cut to an integer."""
    ctx.require_single(1, "depth")
    elements = ctx.elements(1)
    if elements is not None and elements.size == 1:
        depth = convert(ctx, elements.item(), DType.INT64)
        if depth is not None and not isinstance(depth, Real):
            return depth
    return ctx.unknown("takes its depth from the values of a tensor")


@shape_rule("OneHot")
def _one_hot(ctx: InferenceContext) -> list[Value]:
    shape, depth = ctx.shape(), _depth(ctx)
    axis = ctx.axis(len(shape) + 1, default=-1)
    ctx.require(less(0, depth), "depth is positive")
    ctx.require(equal(ctx.size(2), 2), "values holds an off value and an on value")
    return [ctx.output(ctx.value(2).dtype, (*shape[:axis], depth, *shape[axis:]))]


@shape_rule("EyeLike")
def _eye_like(ctx: InferenceContext) -> list[Value]:
    return [ctx.output(ctx.named_type("dtype", ctx.value().dtype), ctx.ranked(0, 2))]


@shape_rule("Trilu")
def _trilu(ctx: InferenceContext) -> list[Value]:
    ctx.require_single(1, "k")
    return [ctx.like(ctx.shape(min_rank=2))]


@shape_rule("ReverseSequence")
def _reverse_sequence(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape(min_rank=2)
    batch, time = ctx.node.integer("batch_axis", 1), ctx.node.integer("time_axis", 0)
    if {batch, time} != {0, 1}:
        raise InvalidNodeError("needs 0 and 1 as its batch_axis and time_axis")
    ctx.require_shape(1, (shape[batch],), "sequence_lens has one value for each of the batch")
    require_between(ctx, 1, 0, shape[time], "sequence_lens lie within the sequence")
    return [ctx.like(shape)]
