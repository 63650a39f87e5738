"""Shape rules for operators whose other inputs must fit the first, such as norms."""

from __future__ import annotations

from checkers import DType
from checkers.expressions import Dim, all_of, any_of, ceil_div, equal, product
from safe_plugins.onnx.constants import DTYPES
from safe_plugins.onnx.errors import InvalidNodeError
from safe_plugins.onnx.shapes import library
from safe_plugins.onnx.shapes.step import Rule, Step, axis_in
from safe_plugins.onnx.values import Value


def _batch_norm(step: Step) -> list[Value]:
    shape = step.shape(min_rank=1)
    channels = (shape[1:2] if step.node.integer("spatial", 1) else shape[1:]) or (1,)
    for index, role in enumerate(("scale", "B", "mean", "var"), 1):
        step.require_shape(index, channels, f"{role} has one value for each channel")
    return [step.like(shape), *[step.output(step.value(3).dtype, channels)] * 4]


def _instance_norm(step: Step) -> list[Value]:
    shape = step.shape(min_rank=2)
    for index, role in enumerate(("scale", "B"), 1):
        step.require_shape(index, shape[1:2], f"{role} has one value for each channel")
    return [step.like(shape)]


def _group_norm(step: Step) -> list[Value]:
    shape, groups = step.shape(min_rank=2), step.node.integer("num_groups")
    if groups < 1:
        raise InvalidNodeError("needs a positive num_groups")
    step.require(equal(shape[1] % groups, 0), "num_groups divides the channels")
    length, unit = (shape[1], "channel") if step.node.opset >= 21 else (groups, "group")
    for index, role in enumerate(("scale", "bias"), 1):
        step.require_shape(index, (length,), f"{role} has one value for each {unit}")
    return [step.like(shape)]


def _layer_norm(step: Step) -> list[Value]:
    shape, node = step.shape(), step.node
    axis = axis_in(node.integer("axis", -1), len(shape))
    step.require_broadcast(1, shape, "scale broadcasts to the input")
    if node.op_type == "RMSNormalization":
        return [step.output(step.value(1).dtype, shape)]
    if step.has(2):
        step.require_broadcast(2, shape, "B broadcasts to the input")
    reduced = (*shape[:axis], *[1] * (len(shape) - axis))
    statistic = step.output(DTYPES.get(node.integer("stash_type", 1)), reduced)
    return [step.like(shape), statistic, statistic]


def _skip_layer_norm(step: Step) -> list[Value]:
    shape = step.shape(min_rank=1)
    step.require_broadcast(1, shape, "skip broadcasts to the input")
    for index, role in enumerate(("gamma", "beta", "bias"), 2):
        if step.has(index):
            step.require(equal(_size(step, index), shape[-1]), f"{role} is as long as a row")
    statistic = step.output(DType.FLOAT32, (*shape[:-1], 1))
    return [step.like(shape), statistic, statistic, step.like(shape)]


def _prelu(step: Step) -> list[Value]:
    step.require_broadcast(1, step.shape(), "slope broadcasts to the input")
    return [step.like(step.shape())]


def _clip(step: Step) -> list[Value]:
    for index in filter(step.has, (1, 2)):
        step.require(equal(_size(step, index), 1), "min and max are single values")
    return [step.like(step.shape())]


def _quantiser(step: Step) -> list[Value]:
    shape, scales, block = step.shape(), step.shape(1), step.node.integer("block_size", 0)
    if step.has(2):
        step.require(equal(_size(step, 2), _size(step, 1)), "each scale has one zero point")
    if scales not in ((), (1,)):
        axis = axis_in(step.node.integer("axis", 1), len(shape))
        if block > 0:
            blocks = (*shape[:axis], ceil_div(shape[axis], block), *shape[axis + 1 :])
            step.require_shape(1, blocks, "there is one scale for each block")
        else:
            fits = any_of([equal(scales[0], 1), equal(scales[0], shape[axis])])
            rule = "there is one scale, or one for each index of the axis"
            step.require(all_of([int(len(scales) == 1), fits]), rule)
    return library.infer(step)


def _grid_sample(step: Step) -> list[Value]:
    shape = step.shape(min_rank=3)
    points = step.shape(1, min_rank=len(shape))[1 : len(shape) - 1]
    rule = "the grid has the input's batch size, and a coordinate for each axis"
    step.require_shape(1, (shape[0], *points, len(points)), rule)
    return [step.like((*shape[:2], *points))]


def _size(step: Step, index: int) -> Dim:
    return product(step.shape(index))


RULES: dict[str, Rule] = {
    "BatchNormalization": _batch_norm,
    "InstanceNormalization": _instance_norm,
    "GroupNormalization": _group_norm,
    "LayerNormalization": _layer_norm,
    "RMSNormalization": _layer_norm,
    "com.microsoft.SkipLayerNormalization": _skip_layer_norm,
    "PRelu": _prelu,
    "Clip": _clip,
    "QuantizeLinear": _quantiser,
    "DequantizeLinear": _quantiser,
    "GridSample": _grid_sample,
}
