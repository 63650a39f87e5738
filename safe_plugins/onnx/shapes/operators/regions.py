"""Shape rules for the operators that sample or scale an image."""

from __future__ import annotations

from checkers.expressions import any_of, equal
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.index_ranges import require_between
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import Value, filled


@shape_rule("RoiAlign")
def _roi_align(ctx: InferenceContext) -> list[Value]:
    (batch, channels, *_), boxes, node = ctx.ranked(0, 4), ctx.ranked(1, 2)[0], ctx.node
    node.choice("mode", "avg", "max")
    node.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel")
    if node.integer("sampling_ratio", 0) < 0:
        raise InvalidNodeError("has a negative sampling_ratio")
    ctx.require_shape(1, (boxes, 4), "each box has 4 coordinates")
    ctx.require_shape(2, (boxes,), "each box has one batch index")
    require_between(ctx, 2, 0, batch - 1, "each batch index lies inside the batch")
    bins = ctx.positive("output_height", 1), ctx.positive("output_width", 1)
    is_possible = any_of([equal(boxes, 0), filled(ctx.shape()[2:])])
    ctx.require(is_possible, "the image that is sampled is not empty")
    return [ctx.like((boxes, channels, *bins))]


@shape_rule("MaxRoiPool")
def _roi_pool(ctx: InferenceContext) -> list[Value]:
    (batch, channels, *_), boxes = ctx.ranked(0, 4), ctx.ranked(1, 2)[0]
    bins = ctx.node.integers("pooled_shape")
    if len(bins) != 2 or min(bins) < 1:
        raise InvalidNodeError("needs two positive values in pooled_shape")
    ctx.require_shape(1, (boxes, 5), "each box has a batch index and 4 coordinates")
    ctx.require(any_of([equal(boxes, 0), filled([batch])]), "each box has an image")
    return [ctx.like((boxes, channels, *bins))]


@shape_rule("GridSample")
def _grid_sample(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape(min_rank=3)
    ctx.node.choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic")
    ctx.node.choice("padding_mode", "zeros", "border", "reflection")
    points = ctx.shape(1, min_rank=len(shape))[1 : len(shape) - 1]
    rule = "the grid has the input's batch size, and a coordinate for each axis"
    ctx.require_shape(1, (shape[0], *points, len(points)), rule)
    ctx.require(filled(shape[2:]), "the image that is sampled is not empty")
    return [ctx.like((*shape[:2], *points))]


@shape_rule("ImageScaler")
def _image_scaler(ctx: InferenceContext) -> list[Value]:
    shape = ctx.ranked(0, 4)
    if "bias" not in ctx.node.attributes:
        raise InvalidNodeError("lacks the attribute bias")
    count = len(ctx.node.attributes["bias"].floats)
    ctx.require(equal(count, shape[1]), "bias has one value for each channel")
    return [ctx.like(shape)]
