"""Shape rules for operators that turn shapes into values, or values into shapes."""

from __future__ import annotations

import numpy as np

from checkers import DType
from checkers.expressions import ceil_div, less, product, truth
from safe_plugins.onnx.ir.constant_folding import filler
from safe_plugins.onnx.ir.constants import DTYPES, Constant
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes import reals
from safe_plugins.onnx.shapes.bounds import bounds_of, rearranged
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.operators.elementwise import broadcast
from safe_plugins.onnx.shapes.values import Bounds, Elements, Real, Shape, Value, arrange, is_small


@shape_rule("Constant")
def _constant(ctx: InferenceContext) -> list[Value]:
    if len(ctx.node.attributes) != 1:
        raise InvalidNodeError("needs exactly one value")
    (attribute,) = ctx.node.attributes.values()
    if constant := Constant.from_attribute(attribute, ctx.folder):
        return [Value.of(constant)]
    if attribute.HasField("sparse_tensor"):
        sparse = attribute.sparse_tensor
        return [Value(DTYPES.get(sparse.values.data_type), tuple(sparse.dims))]
    return [Value(None, (len(attribute.strings),) if attribute.strings else ())]


@shape_rule("Shape")
def _shape(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape()
    dims = shape[ctx.node.integer("start", 0) : ctx.node.integer("end", len(shape))]
    return [Value.of_dims(dims)]


@shape_rule("Size")
def _size(ctx: InferenceContext) -> list[Value]:
    return [Value(DType.INT64, (), arrange([product(ctx.shape())], ()))]


def _require_countable(ctx: InferenceContext, shape: Shape) -> None:
    if not ctx.sizes.reasons(*shape):
        ctx.require(less(product(shape), 2**63), "the number of elements fits 64 bits")


def _spread(ctx: InferenceContext, elements: Elements | None, shape: Shape) -> Elements | None:
    if elements is None or ctx.requirements or not is_small(shape):
        return None
    return np.broadcast_to(elements, shape)


@shape_rule("ConstantOfShape")
def _constant_of_shape(ctx: InferenceContext) -> list[Value]:
    shape, fill = ctx.extents(0), filler(ctx.node, ctx.folder)
    if fill is None:
        raise InvalidNodeError("needs a value of one element")
    _require_countable(ctx, shape)
    element = Value.of(fill.repeated(()))
    spread = _spread(ctx, element.elements, shape)
    return [ctx.output(fill.dtype, shape, spread, bounds_of(ctx, element))]


@shape_rule("Expand")
def _expand(ctx: InferenceContext) -> list[Value]:
    shape = broadcast(ctx, ctx.shape(), ctx.extents(1))
    _require_countable(ctx, shape)
    bounds = rearranged(ctx, keeps_columns=shape[-1:] == ctx.shape()[-1:])
    return [ctx.like(shape, _spread(ctx, ctx.value().elements, shape), bounds)]


@shape_rule("Tile")
def _tile(ctx: InferenceContext) -> list[Value]:
    shape, repeats, elements = ctx.shape(), ctx.extents(1), ctx.value().elements
    if len(repeats) != len(shape):
        raise InvalidNodeError(f"has {len(repeats)} repeats for a tensor of rank {len(shape)}")
    tiled = tuple(dim * times for dim, times in zip(shape, repeats, strict=True))
    _require_countable(ctx, tiled)
    if elements is not None and is_small(tiled) and is_small(repeats):
        return [ctx.like(tiled, np.tile(elements, repeats))]
    return [ctx.like(tiled, None, rearranged(ctx, keeps_columns=repeats[-1:] == (1,)))]


@shape_rule("Range")
def _range(ctx: InferenceContext) -> list[Value]:
    for index in range(3):
        if ctx.shape(index) not in ((), (1,)):
            raise InvalidNodeError("needs three scalars")
    if (dtype := ctx.value().dtype) and dtype.is_float:
        return _real_range(ctx, dtype)
    (start,), (limit,), (delta,) = map(ctx.dims, range(3))
    ctx.require(truth(delta), "delta is not zero")
    sizes, count = ctx.sizes, ctx.sizes.maximum(ceil_div(limit - start, delta), 0)
    if is_small(shape := (count,)):
        numbers = (sizes.simplify(start + delta * i) for i in range(shape[0]))
        return [ctx.like(shape, arrange(numbers, shape))]
    last = sizes.simplify(start + delta * (count - 1))
    if isinstance(delta, int):
        bounds = Bounds(*((start, last) if delta > 0 else (last, start)), step=delta)
    else:
        bounds = Bounds(sizes.minimum(start, last), sizes.maximum(start, last))
    return [ctx.like((count,), None, None if ctx.reads_data else bounds)]


def _real_range(ctx: InferenceContext, dtype: DType) -> list[Value]:
    given: list[Real] = [one.elements.item() for one in ctx.values() if one.elements is not None]
    if (deltas := ctx.value(2).elements) is None:
        ctx.require_unfollowed(2, "delta is not zero")
    else:
        ctx.require(reals.is_nonzero(ctx, deltas.item()), "delta is not zero")
    count = reals.range_length(ctx, *given) if len(given) == 3 else None
    if count is None:
        return [ctx.like([ctx.unknown("counts in floating point")])]
    start, _, delta = given
    steps = reals.from_integer(ctx.sizes, count - 1, dtype)
    span = steps and reals.compute(ctx.sizes, "Mul", [steps, delta], dtype)
    last = span and reals.compute(ctx.sizes, "Add", [start, span], dtype)
    # Some runtimes add delta again and again, which gives the same only where nothing is rounded.
    is_exact = last and all(reals.is_exact(real, dtype) for real in (start, delta, last))
    if last is None or not is_exact or delta.low <= 0:
        return [ctx.like([count])]
    return [ctx.like([count], None, Bounds(start, last))]
