"""Shape rules for the nodes that stand for one of TensorRT's layers, in that layer's terms."""

from __future__ import annotations

from dataclasses import replace

from onnx import helper

from checkers import DType
from checkers.expressions import all_of, any_of, equal, less, less_equal, negation, product
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.index_ranges import require_between
from safe_plugins.onnx.shapes.inference_context import RULES, InferenceContext, shape_rule
from safe_plugins.onnx.shapes.operators import elementwise, layout
from safe_plugins.onnx.shapes.values import Shape, Value, filled, with_axis


def _as(
    ctx: InferenceContext,
    op_type: str,
    *inputs: Value | None,
    opset: int = 18,
    **attributes: object,
) -> Value:
    """The output of the standard operator that does the same, whose requirements `ctx` gains."""
    made = {name: helper.make_attribute(name, value) for name, value in attributes.items()}
    node = replace(ctx.node, op_type=op_type, opset=opset, attributes=made)
    return RULES[op_type](replace(ctx, node=node, inputs=inputs))[0]


@shape_rule("TRT_FloorDiv")
def _floor_div(ctx: InferenceContext) -> list[Value]:
    return [ctx.like(elementwise.broadcast(ctx, ctx.shape(0), ctx.shape(1)))]


@shape_rule("TRT_Gather")
def _gather(ctx: InferenceContext) -> list[Value]:
    shape, shared = ctx.shape(), ctx.node.integer("nbElementWiseDims", 0)
    axis, indices = ctx.axis(len(shape), default=0), ctx.shape(1)
    if not 0 <= shared <= min(axis, len(indices), 1):
        raise InvalidNodeError(f"cannot have nbElementWiseDims = {shared}")
    require_between(ctx, 1, -shape[axis], shape[axis] - 1, "each index lies inside the axis")
    batch = elementwise.broadcast(ctx, shape[:shared], indices[:shared])
    return [ctx.like((*batch, *with_axis(shape, axis, *indices[shared:])[shared:]))]


@shape_rule("TRT_MatMul")
def _matmul(ctx: InferenceContext) -> list[Value]:
    matrices, is_vector = [], []
    for index in range(2):
        kind = ctx.node.choice(f"op_{index}", "none", "transpose", "vector")
        shape = ctx.shape(index, min_rank=1 if kind == "vector" else 2)
        if kind == "vector":
            shape = (*shape, 1) if index else (*shape[:-1], 1, shape[-1])
        elif kind == "transpose":
            shape = (*shape[:-2], shape[-1], shape[-2])
        matrices.append(shape)
        is_vector.append(kind == "vector")
    left, right = matrices
    if len(left) != len(right):
        raise InvalidNodeError("needs as many batch axes in one input as in the other")
    ctx.require(equal(left[-1], right[-2]), "the inner dimensions are equal")
    kept = (dim for dim, drop in zip((left[-2], right[-1]), is_vector, strict=True) if not drop)
    return [ctx.like((*elementwise.broadcast(ctx, left[:-2], right[:-2]), *kept))]


@shape_rule("TRT_RaggedSoftmax")
def _ragged_softmax(ctx: InferenceContext) -> list[Value]:
    shape = ctx.ranked(0, 2, 3)
    ctx.require_shape(1, (*shape[:-1], 1), "each sequence has one bound")
    require_between(ctx, 1, 0, shape[-1], "the bounds lie within the sequence")
    return [ctx.like(shape)]


@shape_rule("TRT_Resize")
def _resize(ctx: InferenceContext) -> list[Value]:
    stated = ctx.node.integers("output_dims", ())
    if ctx.has(1) or stated:
        sizes = Value.of_dims(ctx.dims(1) if ctx.has(1) else stated)
        return [_as(ctx, "Resize", ctx.value(), None, None, sizes)]
    scales = ctx.node.attributes.get("scales")
    if not scales or not scales.floats:
        raise InvalidNodeError("needs sizes, output_dims or scales")
    return [_as(ctx, "Resize", ctx.value(), opset=10, scales=list(scales.floats))]


@shape_rule("TRT_Scale")
def _scale(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape(min_rank=4)
    covered = {"uniform": (), "channel": shape[-3:-2], "elementwise": shape[-3:]}
    count = product(covered[ctx.node.choice("mode", *covered)])
    given = sum(bool(ctx.node.integer(name)) for name in ("scale", "shift", "power"))
    for index in range(1, given + 1):
        ctx.require(equal(ctx.size(index), count), "the coefficients fit the mode")
    return [ctx.like(shape)]


def _permuted(ctx: InferenceContext, shape: Shape, name: str) -> Shape:
    return layout.permuted(shape, name, ctx.node.integers(name)[: len(shape)])


@shape_rule("TRT_Shuffle")
def _shuffle(ctx: InferenceContext) -> list[Value]:
    node, shape = ctx.node, _permuted(ctx, ctx.shape(), "first_perm")
    keeps_zero = int(not node.integer("zero_is_placeholder"))
    if ctx.has(1) or "reshape_dims" in node.attributes:
        target = Value.of_dims(ctx.dims(1) if ctx.has(1) else node.integers("reshape_dims"))
        shape = _as(ctx, "Reshape", ctx.like(shape), target, allowzero=keeps_zero).shape or ()
    return [ctx.like(_permuted(ctx, shape, "second_perm"))]


@shape_rule("TRT_Slice")
def _slice(ctx: InferenceContext) -> list[Value]:
    shape, is_static = ctx.shape(), len(ctx.inputs) == 1
    starts, counts, strides = lists = [
        ctx.node.integers(name) if is_static else ctx.dims(index)
        for index, name in enumerate(("start", "size", "stride"), 1)
    ]
    if any(len(values) != len(shape) for values in lists):
        raise InvalidNodeError("needs a start, a size and a stride for each axis")
    for extent, start, count, stride in zip(shape, starts, counts, strides, strict=True):
        ctx.require(less_equal(0, count), "no size is negative")
        ends = (start, start + (count - 1) * stride)
        inside = all_of(holds for end in ends for holds in (less(-1, end), less(end, extent)))
        ctx.require(any_of([inside, negation(filled(counts))]), "the slice lies inside the input")
    return [ctx.like(counts)]


@shape_rule("TRT_TopK_Min")
def _smallest(ctx: InferenceContext) -> list[Value]:
    shape, count = ctx.shape(), ctx.single(1, "K")
    axis = ctx.axis(len(shape))
    ctx.require(all_of([less(0, count), less_equal(count, shape[axis])]), "k fits the axis")
    found = with_axis(shape, axis, count)
    return [ctx.like(found), ctx.output(DType.INT32, found)]


@shape_rule("DistCollective")
def _collective(ctx: InferenceContext) -> list[Value]:
    kind = ctx.node.choice(
        "collective_operation", "all_reduce", "reduce", "broadcast", "all_to_all", "all_gather",
        "gather", "reduce_scatter", "scatter",
    )  # fmt: skip
    if kind in ("all_reduce", "reduce", "broadcast"):
        return [ctx.like(ctx.shape())]
    first, *others = ctx.shape(min_rank=1)
    ranks = ctx.node.integer("group_size", 0) or ctx.positive("nb_rank", 1)
    if kind.endswith("gather"):
        return [ctx.like((first * ranks, *others))]
    share = ctx.split_evenly(first, ranks, "the ranks divide the first dimension")
    return [ctx.like((first if kind == "all_to_all" else share, *others))]
