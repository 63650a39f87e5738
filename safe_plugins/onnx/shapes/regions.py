"""Shape rules for the operators that take regions or points out of an image."""

from __future__ import annotations

from checkers.expressions import Dim, all_of, any_of, equal, less_equal, negation
from safe_plugins.onnx.errors import InvalidNodeError
from safe_plugins.onnx.shapes.needs import filled, positive, ranked, require_between
from safe_plugins.onnx.shapes.step import Rule, Step
from safe_plugins.onnx.values import Shape, Value


def _sampled(step: Step, shape: Shape) -> list[Value]:
    is_possible = any_of([negation(filled(shape)), filled(step.shape())])
    step.require(is_possible, "the image that is sampled is not empty")
    return [step.like(shape)]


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
    return _sampled(step, (boxes, channels, *bins))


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
    return _sampled(step, (*shape[:2], *points))


def _crop(step: Step) -> list[Value]:
    batch, channels, height, width = ranked(step, 0, 4)
    border, stated = step.node.integers("border"), step.node.integers("scale", ())
    if len(border) != 4 or len(stated) not in (0, 2) or min(*border, *stated) < 0:
        raise InvalidNodeError("needs 4 values in border and 0 or 2 in scale, none negative")
    left, top, right, bottom = border
    inside: tuple[Dim, ...] = (height - top - bottom, width - left - right)
    step.require(all_of(less_equal(0, dim) for dim in inside), "the border fits the image")
    fits = all_of(map(less_equal, stated, (height - top, width - left)))
    step.require(fits, "the cropped part fits the image")
    return [step.like((batch, channels, *(stated or inside)))]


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
    "Crop": _crop,
    "ImageScaler": _image_scaler,
}
