"""Shape rules for operators that rearrange a tensor and keep all of its elements."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from checkers.expressions import Dim, all_of, any_of, equal, floor_div, less, product
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.shapes.bounds import rearranged
from safe_plugins.onnx.shapes.inference_context import InferenceContext, axes_in, shape_rule
from safe_plugins.onnx.shapes.values import Shape, Value, is_small


@shape_rule("Identity")
def _identity(ctx: InferenceContext) -> list[Value]:
    return [ctx.value()]


def _reshaped(ctx: InferenceContext, dims: Iterable[Dim]) -> list[Value]:
    shape, elements = tuple(map(ctx.sizes.simplify, dims)), ctx.value().elements
    if elements is not None and is_small(shape) and math.prod(shape) == elements.size:
        return [ctx.like(shape, elements.reshape(shape))]
    keeps_columns = shape[-1:] == ctx.shape()[-1:]
    return [ctx.like(shape, None, rearranged(ctx, keeps_order=True, keeps_columns=keeps_columns))]


@shape_rule("Reshape")
def _reshape(ctx: InferenceContext) -> list[Value]:
    shape, sizes, target = ctx.shape(), ctx.sizes, ctx.listed(1)
    if target.count(-1) > 1 or any(isinstance(dim, int) and dim < -1 for dim in target):
        raise InvalidNodeError(f"asks for the shape {target}")
    # An entry that may turn out to be -1 stands for the remaining size, just as a literal -1 does.
    # One that is an input's dimension cannot, however loose its bounds are.
    flexible = [i for i, dim in enumerate(target) if sizes.bounds(dim)[0] < 0 and dim not in shape]
    if not ctx.node.integer("allowzero", 0):
        target = [_copy_zero(ctx, dim, shape[axis : axis + 1]) for axis, dim in enumerate(target)]

    count, dims = product(shape), list(target)
    cases: list[Dim] = []
    if -1 not in target:
        numerator, denominator, common = sizes.simplify.cancel(count, product(target))
        is_equal = any_of([equal(numerator, denominator), *(equal(factor, 0) for factor in common)])
        cases.append(all_of([is_equal, *(less(-1, target[axis]) for axis in flexible)]))
    for axis in [target.index(-1)] if -1 in target else flexible:
        others = target[:axis] + target[axis + 1 :]
        numerator, denominator, _ = sizes.simplify.cancel(count, product(others))
        rest, is_open = floor_div(numerator, denominator), equal(target[axis], -1)
        divides = equal(rest * denominator, numerator)
        cases.append(all_of([is_open, divides, *(less(0, dim) for dim in others)]))
        dims[axis] = sizes.choose(is_open, rest, target[axis])
    ctx.require(any_of(cases), "the new shape has as many elements as the old")
    return _reshaped(ctx, dims)


def _copy_zero(ctx: InferenceContext, dim: Dim, original: Shape) -> Dim:
    if not original:
        ctx.require(equal(equal(dim, 0), 0), "a 0 in the new shape has a dimension to copy")
        return dim
    if not ctx.sizes.may_be(dim, 0):
        return dim
    return ctx.sizes.choose(equal(dim, 0), original[0], dim)


@shape_rule("Flatten")
def _flatten(ctx: InferenceContext) -> list[Value]:
    shape, axis = ctx.shape(), ctx.node.integer("axis", 1)
    if abs(axis) > len(shape):
        raise InvalidNodeError(f"names axis {axis} of a tensor of rank {len(shape)}")
    return _reshaped(ctx, (product(shape[:axis]), product(shape[axis:])))


@shape_rule("Squeeze")
def _squeeze(ctx: InferenceContext) -> list[Value]:
    shape, listed = ctx.shape(), ctx.constants(1, "axes")
    if listed:
        axes = axes_in(listed, len(shape))
    else:
        axes = [axis for axis, dim in enumerate(shape) if ctx.sizes.may_be(dim, 1)]
        # Runtimes differ on whether an empty list means no axis or every axis.
        if any(shape[axis] != 1 or listed is not None for axis in axes):
            raise UnknownShapeError(ctx.describe("names no axes, so its rank is not settled"))
    for axis in axes:
        ctx.require(equal(shape[axis], 1), "a squeezed dimension is 1")
    return _reshaped(ctx, (dim for axis, dim in enumerate(shape) if axis not in axes))


@shape_rule("Unsqueeze")
def _unsqueeze(ctx: InferenceContext) -> list[Value]:
    dims, listed = list(ctx.shape()), ctx.constants(1, "axes", may_be_scalar=True)
    if listed is None:
        raise InvalidNodeError("names no axes")
    for axis in sorted(axes_in(listed, len(dims) + len(listed))):
        dims.insert(axis, 1)
    return _reshaped(ctx, dims)


@shape_rule("Transpose")
def _transpose(ctx: InferenceContext) -> list[Value]:
    shape, elements = ctx.shape(), ctx.value().elements
    order = ctx.node.integers("perm", reversed(range(len(shape))))
    transposed = permuted(shape, "perm", order)
    moved = None if elements is None else elements.transpose(order)
    return [ctx.like(transposed, moved, rearranged(ctx))]


def permuted(shape: Shape, attribute: str, order: Sequence[int]) -> Shape:
    if sorted(order) != list(range(len(shape))):
        raise InvalidNodeError(f"has {attribute} = {list(order)} for a tensor of rank {len(shape)}")
    return tuple(shape[axis] for axis in order)


def _blocks(ctx: InferenceContext) -> tuple[Shape, int]:
    shape, block = ctx.shape(), ctx.node.integer("blocksize")
    if len(shape) != 4 or block < 1:
        raise InvalidNodeError("needs rank 4 and a positive blocksize")
    return shape, block


@shape_rule("DepthToSpace")
def _depth_to_space(ctx: InferenceContext) -> list[Value]:
    (batch, channels, height, width), block = _blocks(ctx)
    ctx.require(equal(channels % block**2, 0), "blocksize squared divides the channels")
    return [ctx.like((batch, channels // block**2, height * block, width * block))]


@shape_rule("SpaceToDepth")
def _space_to_depth(ctx: InferenceContext) -> list[Value]:
    (batch, channels, height, width), block = _blocks(ctx)
    for dim in (height, width):
        ctx.require(equal(dim % block, 0), "blocksize divides the height and the width")
    return [ctx.like((batch, channels * block**2, height // block, width // block))]
