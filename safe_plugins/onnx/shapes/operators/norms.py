"""Shape rules for the operators that scale a tensor: norms, softmaxes and PRelu."""

from __future__ import annotations

from checkers import DType
from checkers.expressions import equal
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.requirements import (
    filled,
    named_type,
    positive,
    ranked,
    size,
    split_evenly,
)
from safe_plugins.onnx.shapes.step import Rule, Step, axis_in
from safe_plugins.onnx.shapes.values import Value


def _batch_norm(step: Step) -> list[Value]:
    shape, node = step.shape(min_rank=1), step.node
    if node.opset >= 14 and len(node.outputs) != (3 if node.integer("training_mode", 0) else 1):
        raise InvalidNodeError("needs three outputs in training mode, and one otherwise")
    channels = (shape[1:2] if node.integer("spatial", 1) else shape[1:]) or (1,)
    for index, role in enumerate(("scale", "B", "mean", "var"), 1):
        step.require_shape(index, channels, f"{role} has one value for each channel")
    return [step.like(shape), *[step.output(step.value(3).dtype, channels)] * 4]


def _instance_norm(step: Step) -> list[Value]:
    shape = step.shape(min_rank=3)
    for index, role in enumerate(("scale", "B"), 1):
        step.require_shape(index, shape[1:2], f"{role} has one value for each channel")
    return [step.like(shape)]


def _group_norm(step: Step) -> list[Value]:
    shape, groups = step.shape(min_rank=2), positive(step, "num_groups")
    split_evenly(step, shape[1], groups, "num_groups divides the channels")
    length, unit = (shape[1], "channel") if step.node.opset >= 21 else (groups, "group")
    for index, role in enumerate(("scale", "bias"), 1):
        step.require_shape(index, (length,), f"{role} has one value for each {unit}")
    return [step.like(shape)]


def _layer_norm(step: Step) -> list[Value]:
    shape = step.shape()
    axis = axis_in(step.node.integer("axis", -1), len(shape))
    step.require(filled(shape[axis:]), "the normalised axes are not empty")
    step.require_broadcast(1, shape, "scale broadcasts to the input")
    if step.has(2):
        step.require_broadcast(2, shape, "B broadcasts to the input")
    reduced = (*shape[:axis], *[1] * (len(shape) - axis))
    statistic = step.output(named_type(step, "stash_type", DType.FLOAT32), reduced)
    return [step.output(step.value(1).dtype, shape), statistic, statistic]


def _skip_layer_norm(step: Step) -> list[Value]:
    shape = ranked(step, 0, 2, 3)
    rule = "skip has the input's shape, or serves each of the batch"
    step.require_shape(1, (*ranked(step, 1, 2, 3)[:-2], *shape[-2:]), rule)
    step.require_broadcast(1, (1, *shape), rule)
    step.require(filled(shape[-1:]), "a row is not empty")
    is_simplified = step.node.op_type == "SkipSimplifiedLayerNormalization"
    roles = ("gamma", "bias") if is_simplified else ("gamma", "beta", "bias")
    for index, role in enumerate(roles, 2):
        if step.has(index):  # in any rank, as TensorRT's plugins take it
            step.require(equal(size(step, index), shape[-1]), f"{role} is as long as a row")
    statistic = step.output(DType.FLOAT32, (*shape[:-1], 1))
    return [step.like(shape), statistic, statistic, step.like(shape)]


def _local_response_norm(step: Step) -> list[Value]:
    step.require(positive(step, "size") % 2, "size is odd")
    return [step.like(step.shape(min_rank=3))]


def _lp_norm(step: Step) -> list[Value]:
    if step.node.integer("p", 2) not in (1, 2):
        raise InvalidNodeError("needs a p of 1 or 2")
    axis_in(step.node.integer("axis", -1), len(step.shape()))
    return [step.like(step.shape())]


def _mean_variance_norm(step: Step) -> list[Value]:
    for axis in step.node.integers("axes", (0, 2, 3)):
        axis_in(axis, len(step.shape()))
    return [step.like(step.shape())]


def _softmax(step: Step) -> list[Value]:
    axis_in(step.node.integer("axis", -1 if step.node.opset >= 13 else 1), len(step.shape()))
    return [step.like(step.shape())]


def _prelu(step: Step) -> list[Value]:
    step.require_broadcast(1, step.shape(), "slope broadcasts to the input")
    return [step.like(step.shape())]


RULES: dict[str, Rule] = {
    "BatchNormalization": _batch_norm,
    "InstanceNormalization": _instance_norm,
    "GroupNormalization": _group_norm,
    "LayerNormalization": _layer_norm,
    "RMSNormalization": _layer_norm,
    "SimplifiedLayerNormalization": _layer_norm,
    "com.microsoft.SkipLayerNormalization": _skip_layer_norm,
    "SkipSimplifiedLayerNormalization": _skip_layer_norm,
    "LRN": _local_response_norm,
    "LpNormalization": _lp_norm,
    "MeanVarianceNormalization": _mean_variance_norm,
    **dict.fromkeys(("Softmax", "LogSoftmax", "Hardmax"), _softmax),
    "PRelu": _prelu,
}
