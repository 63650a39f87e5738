"""Shape rules for the operators that sample or scale an image."""

from __future__ import annotations

from checkers.expressions import any_of, equal
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.requirements import filled, positive, ranked, require_between
from safe_plugins.onnx.shapes.step import Rule, Step
from safe_plugins.onnx.shapes.values import Value


def _roi_align(step: Step) -> list[Value]:
    (batch, channels, *_), boxes, node = ranked(step, 0, 4), ranked(step, 1, 2)[0], step.node
    node.choice("mode", "avg", "max")
    node.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel")
    if node.integer("sampling_ratio", 0) < 0:
        raise InvalidNodeError("has a negative sampling_ratio")
    step.require_shape(1, (boxes, 4), "each box has 4 coordinates")
    step.require_shape(2, (boxes,), "each box has one batch index")
    require_between(step, 2, 0, batch - 1, "each batch index lies inside the batch")
    bins = positive(step, "output_height", 1), positive(step, "output_width", 1)
    is_possible = any_of([equal(boxes, 0), filled(step.shape()[2:])])
    step.require(is_possible, "the image that is sampled is not empty")
    return [step.like((boxes, channels, *bins))]


def _roi_pool(step: Step) -> list[Value]:
    (batch, channels, *_), boxes = ranked(step, 0, 4), ranked(step, 1, 2)[0]
    bins = step.node.integers("pooled_shape")
    if len(bins) != 2 or min(bins) < 1:
        raise InvalidNodeError("needs two positive values in pooled_shape")
    step.require_shape(1, (boxes, 5), "each box has a batch index and 4 coordinates")
    step.require(any_of([equal(boxes, 0), filled([batch])]), "each box has an image")
    return [step.like((boxes, channels, *bins))]


def _grid_sample(step: Step) -> list[Value]:
    shape = step.shape(min_rank=3)
    step.node.choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic")
    step.node.choice("padding_mode", "zeros", "border", "reflection")
    points = step.shape(1, min_rank=len(shape))[1 : len(shape) - 1]
    rule = "the grid has the input's batch size, and a coordinate for each axis"
    step.require_shape(1, (shape[0], *points, len(points)), rule)
    step.require(filled(shape[2:]), "the image that is sampled is not empty")
    return [step.like((*shape[:2], *points))]


def _image_scaler(step: Step) -> list[Value]:
    shape = ranked(step, 0, 4)
    if "bias" not in step.node.attributes:
        raise InvalidNodeError("lacks the attribute bias")
    count = len(step.node.attributes["bias"].floats)
    step.require(equal(count, shape[1]), "bias has one value for each channel")
    return [step.like(shape)]


RULES: dict[str, Rule] = {
    "RoiAlign": _roi_align,
    "MaxRoiPool": _roi_pool,
    "GridSample": _grid_sample,
    "ImageScaler": _image_scaler,
}
