"""Shape rules for operators that slide a window: convolution and pooling."""

from __future__ import annotations

from collections.abc import Sequence

from checkers import DType
from checkers.expressions import Dim, any_of, ceil_div, equal, less, product
from safe_plugins._registry.windows import AUTO_PADS, Window
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import Shape, Value, filled


def windows_of(node: Node, kernel: Sequence[Dim]) -> list[Window]:
    rank = len(kernel)
    strides = node.integers("strides", [1] * rank)
    dilations = node.integers("dilations", [1] * rank)
    pads = node.integers("pads", [0] * 2 * rank)
    for name, values, length, least in (
        ("kernel_shape", kernel, rank, 1),
        ("strides", strides, rank, 1),
        ("dilations", dilations, rank, 1),
        ("pads", pads, 2 * rank, 0),
    ):
        if len(values) != length or any(less(value, least) == 1 for value in values):
            wanted = f"{length} values of {least} or more"
            raise InvalidNodeError(f"has {name} = {list(values)}, and needs {wanted}")
    if any(pads) and node.choice("auto_pad", *AUTO_PADS) != "NOTSET":
        raise InvalidNodeError("has both auto_pad and pads")
    return list(map(Window, kernel, strides, dilations, pads, pads[rank:]))


def _axes(ctx: InferenceContext, kernel: Sequence[Dim]) -> list[tuple[Dim, Window]]:
    extents = ctx.shape(min_rank=3)[2:]
    if len(extents) != len(kernel):
        raise InvalidNodeError(f"slides a {len(kernel)}-D window over {len(extents)} axes")
    return list(zip(extents, windows_of(ctx.node, kernel), strict=True))


def _slide(ctx: InferenceContext, kernel: Sequence[Dim]) -> Shape:
    auto_pad = ctx.node.choice("auto_pad", *AUTO_PADS)
    ceil_mode = bool(ctx.node.integer("ceil_mode", 0))
    dispute = ctx.describe("has a last window on which runtimes disagree")
    counts = []
    for extent, window in _axes(ctx, kernel):
        count = most = window.count(extent, ceil_mode=ceil_mode)
        if auto_pad.startswith("SAME"):
            count = most = ceil_div(extent, window.stride)
        elif ceil_mode and auto_pad == "VALID":
            count = window.count(extent)
        elif ceil_mode:
            count = most - window.overhangs(extent)
        ctx.require(less(0, most), "the window fits the padded input")
        gap = ctx.sizes.simplify(most - count)
        counts.append(count + ctx.sizes.minimum(gap, ctx.sizes.unknown(dispute, 0, int(gap != 0))))
    return tuple(counts)


def _require_image(ctx: InferenceContext) -> None:
    """Pads make room for a window on an empty axis, but give it nothing to read."""
    batch, *others = ctx.shape(min_rank=3)
    ctx.require(any_of([equal(batch, 0), filled(others)]), "only the batch may be empty")


@shape_rule(
    "MaxPool", "AveragePool", "LpPool", "TRT_MaxPool", "TRT_AveragePool", "TRT_MaxAverageBlendPool"
)
def _pool(ctx: InferenceContext) -> list[Value]:
    _require_image(ctx)
    kernel = ctx.node.integers("kernel_shape")
    for _, window in _axes(ctx, kernel):
        fits = less(max(window.before, window.after), window.reach)
        ctx.require(fits, "the pads are smaller than the window")
    shape = (*ctx.shape()[:2], *_slide(ctx, kernel))
    return [ctx.like(shape), ctx.output(DType.INT64, shape)]


@shape_rule("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool")
def _global_pool(ctx: InferenceContext) -> list[Value]:
    _require_image(ctx)
    batch, channels, *extents = ctx.shape()
    return [ctx.like((batch, channels, *[1] * len(extents)))]


def _kernel(ctx: InferenceContext) -> Shape:
    kernel = ctx.shape(1, min_rank=3)[2:]
    for stated, dim in zip(ctx.node.integers("kernel_shape", ()), kernel, strict=False):
        ctx.require(equal(stated, dim), "kernel_shape is the shape of the weights")
    return kernel


def _groups(ctx: InferenceContext, filters: Dim) -> int:
    groups = ctx.positive("group", 1)
    ctx.require(equal(filters % groups, 0), "group divides the first dimension of the weights")
    return groups


def _require_bias(ctx: InferenceContext, index: int, channels: Dim) -> None:
    ctx.require_optional(index, (channels,), "B has one value for each channel of the output")


def _convolved(ctx: InferenceContext) -> Shape:
    counts = _slide(ctx, _kernel(ctx))
    (batch, channels, *_), (filters, depth, *_) = ctx.shape(0), ctx.shape(1)
    ctx.require(equal(channels, depth * _groups(ctx, filters)), "the channels fit the weights")
    return batch, filters, *counts


@shape_rule("Conv", "TRT_Conv")
def _conv(ctx: InferenceContext) -> list[Value]:
    shape = _convolved(ctx)
    _require_bias(ctx, 2, shape[1])
    return [ctx.like(shape)]


@shape_rule("DeformConv")
def _deform_conv(ctx: InferenceContext) -> list[Value]:
    batch, filters, *counts = shape = _convolved(ctx)
    _require_image(ctx)
    groups = ctx.positive("offset_group", 1)
    ctx.split_evenly(ctx.shape()[1], groups, "offset_group divides the channels")
    taps = groups * product(ctx.shape(1)[2:])
    rule = "offset has a coordinate for each axis, tap and output position"
    ctx.require_shape(2, (batch, taps * len(counts), *counts), rule)
    _require_bias(ctx, 3, filters)
    ctx.require_optional(4, (batch, taps, *counts), "mask has a value for each tap and position")
    return [ctx.like(shape)]


@shape_rule("ConvTranspose", "TRT_Deconv")
def _conv_transpose(ctx: InferenceContext) -> list[Value]:
    axes, node = _axes(ctx, _kernel(ctx)), ctx.node
    (batch, channels, *_), (depth, filters, *_) = ctx.shape(0), ctx.shape(1)
    ctx.require(equal(channels, depth), "the channels fit the weights")
    extras = node.integers("output_padding", [0] * len(axes))
    stated = node.integers("output_shape", ())[-len(axes) :]
    if len(extras) != len(axes) or len(stated) not in (0, len(axes)):
        raise InvalidNodeError(f"needs {len(axes)} values in output_padding and output_shape")
    counts: list[Dim] = []
    for axis, ((extent, window), extra) in enumerate(zip(axes, extras, strict=True)):
        if not 0 <= extra < max(window.stride, window.dilation):
            raise InvalidNodeError("needs an output_padding below its stride or its dilation")
        if stated:
            is_reached = less(stated[axis], extent * window.stride + window.reach + extra)
            ctx.require(is_reached, "the input is large enough for output_shape")
        count = (extent - 1) * window.stride + window.reach + extra - window.before - window.after
        if node.choice("auto_pad", *AUTO_PADS).startswith("SAME"):
            same = extent * window.stride
            is_plain = extra == 0 and less(window.reach, window.stride) == 0
            dispute = ctx.describe("has automatic pads on which runtimes disagree")
            count = same if is_plain else ctx.sizes.unknown(dispute, 1)
        counts.append(count)
    for count in stated or counts:
        ctx.require(less(0, count), "the output is not empty")
    filters *= _groups(ctx, depth)
    _require_bias(ctx, 2, filters)
    return [ctx.like((batch, filters, *(stated or counts)))]
