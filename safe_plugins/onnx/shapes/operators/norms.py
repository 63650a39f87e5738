"""Shape rules for the operators that scale a tensor: norms, softmaxes and PRelu."""

from __future__ import annotations

from checkers import DType
from checkers.expressions import equal
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.inference_context import InferenceContext, axis_in, shape_rule
from safe_plugins.onnx.shapes.values import Value, filled


@shape_rule("BatchNormalization")
def _batch_norm(ctx: InferenceContext) -> list[Value]:
    shape, node = ctx.shape(min_rank=1), ctx.node
    if node.opset >= 14 and len(node.outputs) != (3 if node.integer("training_mode", 0) else 1):
        raise InvalidNodeError("needs three outputs in training mode, and one otherwise")
    channels = (shape[1:2] if node.integer("spatial", 1) else shape[1:]) or (1,)
    for index, role in enumerate(("scale", "B", "mean", "var"), 1):
        ctx.require_shape(index, channels, f"{role} has one value for each channel")
    return [ctx.like(shape), *[ctx.output(ctx.value(3).dtype, channels)] * 4]


@shape_rule("InstanceNormalization")
def _instance_norm(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape(min_rank=3)
    for index, role in enumerate(("scale", "B"), 1):
        ctx.require_shape(index, shape[1:2], f"{role} has one value for each channel")
    return [ctx.like(shape)]


@shape_rule("GroupNormalization")
def _group_norm(ctx: InferenceContext) -> list[Value]:
    shape, groups = ctx.shape(min_rank=2), ctx.positive("num_groups")
    ctx.split_evenly(shape[1], groups, "num_groups divides the channels")
    length, unit = (shape[1], "channel") if ctx.node.opset >= 21 else (groups, "group")
    for index, role in enumerate(("scale", "bias"), 1):
        ctx.require_shape(index, (length,), f"{role} has one value for each {unit}")
    return [ctx.like(shape)]


@shape_rule("LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization")
def _layer_norm(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape()
    axis = ctx.axis(len(shape), default=-1)
    ctx.require(filled(shape[axis:]), "the normalised axes are not empty")
    ctx.require_broadcast(1, shape, "scale broadcasts to the input")
    if ctx.has(2):
        ctx.require_broadcast(2, shape, "B broadcasts to the input")
    reduced = (*shape[:axis], *[1] * (len(shape) - axis))
    statistic = ctx.output(ctx.named_type("stash_type", DType.FLOAT32), reduced)
    return [ctx.output(ctx.value(1).dtype, shape), statistic, statistic]


@shape_rule("com.microsoft.SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
def _skip_layer_norm(ctx: InferenceContext) -> list[Value]:
    shape = ctx.ranked(0, 2, 3)
    rule = "skip has the input's shape, or serves each of the batch"
    ctx.require_shape(1, (*ctx.ranked(1, 2, 3)[:-2], *shape[-2:]), rule)
    ctx.require_broadcast(1, (1, *shape), rule)
    ctx.require(filled(shape[-1:]), "a row is not empty")
    is_simplified = ctx.node.op_type == "SkipSimplifiedLayerNormalization"
    roles = ("gamma", "bias") if is_simplified else ("gamma", "beta", "bias")
    for index, role in enumerate(roles, 2):
        if ctx.has(index):  # in any rank, as TensorRT's plugins take it
            ctx.require(equal(ctx.size(index), shape[-1]), f"{role} is as long as a row")
    statistic = ctx.output(DType.FLOAT32, (*shape[:-1], 1))
    return [ctx.like(shape), statistic, statistic, ctx.like(shape)]


@shape_rule("LRN")
def _local_response_norm(ctx: InferenceContext) -> list[Value]:
    ctx.require(ctx.positive("size") % 2, "size is odd")
    return [ctx.like(ctx.shape(min_rank=3))]


@shape_rule("LpNormalization")
def _lp_norm(ctx: InferenceContext) -> list[Value]:
    if ctx.node.integer("p", 2) not in (1, 2):
        raise InvalidNodeError("needs a p of 1 or 2")
    ctx.axis(len(ctx.shape()), default=-1)
    return [ctx.like(ctx.shape())]


@shape_rule("MeanVarianceNormalization")
def _mean_variance_norm(ctx: InferenceContext) -> list[Value]:
    for axis in ctx.node.integers("axes", (0, 2, 3)):
        axis_in(axis, len(ctx.shape()))
    return [ctx.like(ctx.shape())]


@shape_rule("Softmax", "LogSoftmax", "Hardmax")
def _softmax(ctx: InferenceContext) -> list[Value]:
    ctx.axis(len(ctx.shape()), default=-1 if ctx.node.opset >= 13 else 1)
    return [ctx.like(ctx.shape())]


@shape_rule("PRelu")
def _prelu(ctx: InferenceContext) -> list[Value]:
    ctx.require_broadcast(1, ctx.shape(), "slope broadcasts to the input")
    return [ctx.like(ctx.shape())]
