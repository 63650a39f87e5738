"""The shape rule of Resize and Upsample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

from checkers import DType
from checkers.expressions import Dim, all_of, any_of, equal, less
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes import bounds, reals
from safe_plugins.onnx.shapes.inference_context import InferenceContext, axes_in, shape_rule
from safe_plugins.onnx.shapes.values import REAL_TYPES, Real, Value

_PRECISIONS = (DType.FLOAT32, DType.FLOAT64)  # runtimes differ in which they use
_ULPS = 2**22  # two roundings in float32 move a number by less than one part in this
_DISPUTE = "has a scale whose rounding is up to the runtime"


@shape_rule("Resize", "Upsample")
def _resize(ctx: InferenceContext) -> list[Value]:
    dims, node = list(ctx.shape(min_rank=1)), ctx.node
    axes = axes_in(node.integers("axes", range(len(dims))), len(dims))
    old = [dims[axis] for axis in axes]
    has_sizes = ctx.has(3) and ctx.value(3).shape != (0,)
    for axis, dim in zip(axes, (_to_sizes if has_sizes else _by_scales)(ctx, old), strict=True):
        dims[axis] = dim
    is_nearest = node.choice("mode", "nearest", "linear", "cubic", "bilinear") == "nearest"
    return [ctx.like(dims, None, bounds.subset(ctx) if is_nearest and not _crops(ctx) else None)]


def _crops(ctx: InferenceContext) -> bool:
    return ctx.node.text("coordinate_transformation_mode") == "tf_crop_and_resize"


def _to_sizes(ctx: InferenceContext, old: Sequence[Dim]) -> Sequence[Dim]:
    new = ctx.extents(3)
    if len(new) != len(old):
        raise InvalidNodeError(f"has {len(new)} sizes for {len(old)} axes")
    if ctx.has(2) and ctx.value(2).shape != (0,):
        raise InvalidNodeError("has both scales and sizes")
    policy = ctx.node.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    pairs = list(zip(old, new, strict=True))
    for before, after in pairs:
        ctx.require(any_of([less(0, before), equal(after, 0)]), "an empty axis stays empty")
    kept = (any_of([equal(before, 0), less(0, after)]) for before, after in pairs)
    ctx.require((any_of if policy == "not_smaller" else all_of)(kept), "no axis is resized to 0")
    if policy == "stretch":
        return new
    sizes, dispute = ctx.sizes, ctx.describe(_DISPUTE)
    if any(sizes.may_be(dim, 0) for dim in old):
        return [sizes.unknown(dispute) for _ in old]
    # The scale is a float32, and a product within its error of a half may round either way.
    pick = sizes.minimum if policy == "not_larger" else sizes.maximum

    def rounded(dim: Dim, error: int) -> Dim:
        scaled = [
            (2 * dim * after * (_ULPS + error) + before * _ULPS) // (2 * before * _ULPS)
            for before, after in pairs
        ]
        return reduce(pick, scaled)

    ends = ((rounded(dim, -1), rounded(dim, 1)) for dim in old)
    return [sizes.either(dispute, *pair, source=pair) for pair in ends]


def _by_scales(ctx: InferenceContext, old: Sequence[Dim]) -> Sequence[Dim]:
    node = ctx.node
    scales: Sequence[Real | None]
    if "scales" in node.attributes:
        listed = node.attributes["scales"].floats
        scales = [Real(scale, scale) if math.isfinite(scale) else None for scale in listed]
    else:
        index = 1 if node.opset < 11 or node.op_type == "Upsample" else 2
        source = ctx.value(index)
        ctx.require_shape(index, (len(old),), "there is one scale for each axis")
        is_known = source.dtype in REAL_TYPES and not _crops(ctx)
        scales = [None] * len(old)
        if source.elements is not None and is_known:
            scales = source.elements.ravel().tolist()
        elif source.elements is None:
            ctx.require_unfollowed(index, "every scale is positive")
    if len(scales) != len(old):
        raise InvalidNodeError(f"has {len(scales)} scales for {len(old)} axes")
    return [_scaled(ctx, dim, scale) for dim, scale in zip(old, scales, strict=True)]


def _scaled(ctx: InferenceContext, dim: Dim, scale: Real | None) -> Dim:
    """floor(dim * scale)"""
    sizes = ctx.sizes
    if scale is None:
        return ctx.unknown("has scales that are not constant")
    if ctx.node.op_type == "Upsample":
        ctx.require(
            reals.compare(ctx, "GreaterOrEqual", scale, Real(1.0, 1.0)), "no scale is below 1"
        )
    ctx.require(reals.compare(ctx, "Greater", scale, Real(0.0, 0.0)), "every scale is positive")
    if scale.low == scale.high == 1:
        return dim
    results = []
    for dtype in _PRECISIONS:
        extent = reals.from_integer(sizes, dim, dtype)
        scaled = extent and reals.compute(sizes, "Mul", [extent, scale], dtype)
        if scaled is None:
            return ctx.unknown("has a scale that is too large to follow")
        results.append(reals.to_integer(ctx, scaled))
    return sizes.either(ctx.describe(_DISPUTE), results[0], results[1], source=tuple(results))
