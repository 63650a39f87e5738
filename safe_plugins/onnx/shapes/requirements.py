"""What many rules ask of an input or an attribute."""

from __future__ import annotations

from collections.abc import Iterable

from checkers import DType
from checkers.expressions import Dim, all_of, equal, floor_div, less, modulo, product
from safe_plugins.onnx.ir.constants import DTYPES
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.shapes.index_ranges import require_indices
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.values import Shape


def ranked(ctx: InferenceContext, index: int, *ranks: int) -> Shape:
    """An input's shape, which must have one of `ranks`."""
    shape = ctx.shape(index)
    if len(shape) not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise InvalidNodeError(f"needs rank {wanted} in input {index}, not {len(shape)}")
    return shape


def with_axis(shape: Shape, axis: int, *dims: Dim) -> Shape:
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def size(ctx: InferenceContext, index: int) -> Dim:
    return product(ctx.shape(index))


def filled(dims: Iterable[Dim]) -> Dim:
    """1 where none of `dims` is 0."""
    return all_of(less(0, dim) for dim in dims)


def require_optional(ctx: InferenceContext, index: int, shape: Shape, rule: str) -> None:
    if ctx.has(index):
        ctx.require_shape(index, shape, rule)


def require_single(ctx: InferenceContext, index: int, role: str) -> None:
    if ctx.has(index):
        ctx.require(equal(size(ctx, index), 1), f"{role} is a single value")


def require_between(ctx: InferenceContext, index: int, low: Dim, high: Dim, rule: str) -> None:
    """Of an optional input's elements, unless they come from data. Both ends are allowed."""
    if ctx.has(index):
        require_indices(ctx, index, [(low, high)], rule)


def single(ctx: InferenceContext, index: int, role: str) -> Dim:
    """An input that is one integer."""
    if len(dims := ctx.dims(index)) != 1:
        raise InvalidNodeError(f"needs a single value as its {role}")
    return dims[0]


def split_evenly(ctx: InferenceContext, total: Dim, parts: Dim, rule: str) -> Dim:
    """The size of each part."""
    ctx.require(equal(modulo(total, parts), 0), rule)
    return ctx.sizes.simplify(floor_div(total, parts))


def positive(ctx: InferenceContext, name: str, default: int | None = None) -> int:
    """An attribute."""
    if (value := ctx.node.integer(name, default)) < 1:
        raise InvalidNodeError(f"needs a positive {name}")
    return value


def named_type(ctx: InferenceContext, name: str, default: DType | None) -> DType | None:
    """The element type that an attribute names."""
    if not (code := ctx.node.integer(name, 0)):
        return default
    if code not in DTYPES:
        raise UnknownShapeError(ctx.describe(f"has {name} = {code}, a type that TensorRT lacks"))
    return DTYPES[code]


def leave_unproved(ctx: InferenceContext, indices: Iterable[int]) -> None:
    """For optional inputs that TensorRT does not import, and that the rule does not follow."""
    for index in filter(ctx.has, indices):
        raise UnknownShapeError(ctx.describe(f"has input {index}, for which there is no rule"))
