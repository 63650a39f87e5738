"""Shape rules for operators that turn shapes into values, or values into shapes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from checkers import DType
from checkers.expressions import Dim, ceil_div, less, product, truth
from safe_plugins.onnx.errors import InvalidNodeError
from safe_plugins.onnx.folding import filler
from safe_plugins.onnx.profile import MAX_EXTENT
from safe_plugins.onnx.shapes.elementwise import broadcast
from safe_plugins.onnx.shapes.step import Rule, Step, axes_in
from safe_plugins.onnx.values import REAL_TYPES, Elements, Real, Shape, Value, arrange, is_small


def _shape(step: Step) -> list[Value]:
    shape = step.shape()
    dims = shape[step.node.integer("start", 0) : step.node.integer("end", len(shape))]
    return [Value(DType.INT64, (len(dims),), arrange(dims, (len(dims),)))]


def _size(step: Step) -> list[Value]:
    return [Value(DType.INT64, (), arrange([product(step.shape())], ()))]


def _extents(step: Step, index: int) -> Shape:
    dims = step.dims(index)
    for dim in dims:
        step.require(less(-1, dim), "no size is negative")
    return tuple(step.sizes.maximum(dim, 0) for dim in dims)


def _spread(step: Step, elements: Elements | None, shape: Shape) -> Elements | None:
    if elements is None or step.requirements or not is_small(shape):
        return None
    return np.broadcast_to(elements, shape)


def _constant_of_shape(step: Step) -> list[Value]:
    shape, fill = _extents(step, 0), filler(step.node, step.folder)
    if fill is None:
        raise InvalidNodeError("needs a value of one element")
    element = Value.of(fill.repeated(())).elements
    return [step.output(fill.dtype, shape, _spread(step, element, shape))]


def _expand(step: Step) -> list[Value]:
    shape = broadcast(step, step.shape(), _extents(step, 1))
    return [step.like(shape, _spread(step, step.value().elements, shape))]


def _tile(step: Step) -> list[Value]:
    shape, repeats = step.shape(), _extents(step, 1)
    if len(repeats) != len(shape):
        raise InvalidNodeError(f"has {len(repeats)} repeats for a tensor of rank {len(shape)}")
    return [step.like(dim * times for dim, times in zip(shape, repeats, strict=True))]


def _range(step: Step) -> list[Value]:
    if (dtype := step.value().dtype) and dtype.is_float:
        return [step.like([step.unknown("counts in floating point")])]
    scalars = [step.dims(index) for index in range(3)]
    if any(len(scalar) != 1 for scalar in scalars):
        raise InvalidNodeError("needs three scalars")
    (start,), (limit,), (delta,) = scalars
    step.require(truth(delta), "delta is not zero")
    count = step.sizes.maximum(ceil_div(step.sizes.simplify(limit - start), delta), 0)
    shape = (step.sizes.simplify(count),)
    if not is_small(shape):
        return [step.like(shape)]
    return [step.like(shape, arrange((start + delta * i for i in range(shape[0])), shape))]


def _resize(step: Step) -> list[Value]:
    dims, node = list(step.shape()), step.node
    axes = axes_in(node.integers("axes", range(len(dims))), len(dims))
    resized: Sequence[Dim]
    if step.has(3) and step.value(3).shape != (0,):
        resized = _extents(step, 3)
        policy = node.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
        if policy != "stretch":
            resized = [step.unknown("keeps the aspect ratio, which is not followed") for _ in axes]
    else:
        scales = _scales(step) or [None] * len(axes)
        if len(scales) != len(axes):
            raise InvalidNodeError(f"has {len(scales)} scales for {len(axes)} axes")
        resized = [_scaled(step, dims[a], scale) for a, scale in zip(axes, scales, strict=True)]
    if len(resized) != len(axes):
        raise InvalidNodeError(f"has {len(resized)} sizes for {len(axes)} axes")
    for axis, dim in zip(axes, resized, strict=True):
        dims[axis] = dim
    return [step.like(dims)]


def _scales(step: Step) -> Sequence[Real | None]:
    node = step.node
    if "scales" in node.attributes:
        listed = node.attributes["scales"].floats
        return [Real(scale, scale) if math.isfinite(scale) else None for scale in listed]
    source = step.value(1 if node.opset < 11 else 2)
    mode = node.attributes.get("coordinate_transformation_mode")
    is_cropped = mode is not None and mode.s == b"tf_crop_and_resize"
    if source.elements is None or source.dtype not in REAL_TYPES or is_cropped:
        return []
    return list(source.elements.ravel().tolist())


def _scaled(step: Step, dim: Dim, scale: Real | None) -> Dim:
    """floor(dim * scale). Some runtimes multiply in float32, and some in float64."""
    if scale is None:
        return step.unknown("has scales that are not constant")
    if scale.high <= 0:
        raise InvalidNodeError("has a scale that is not positive")
    low, high = step.sizes.bounds(dim)
    ratio = Fraction(scale.low)
    odd_part = ratio.numerator // (ratio.numerator & -ratio.numerator or 1)
    if scale.low == scale.high and (ratio == 1 or high * odd_part <= 2**24):  # float32 is exact
        return dim * ratio.numerator // ratio.denominator
    with np.errstate(over="ignore"):
        ends = [
            int(min(real(min(max(extent, 0), MAX_EXTENT)) * real(max(factor, 0)), 2.0**63))
            for extent, factor in ((low, scale.low), (high, scale.high))
            for real in (np.float32, np.float64)
        ]
    return step.unknown("has a scale whose rounding is up to the runtime", min(ends), max(ends))


RULES: dict[str, Rule] = {
    "Shape": _shape,
    "Size": _size,
    "ConstantOfShape": _constant_of_shape,
    "Expand": _expand,
    "Tile": _tile,
    "Range": _range,
    "Resize": _resize,
    "Upsample": _resize,
}
