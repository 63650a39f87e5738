"""What many rules ask of an input or an attribute."""

from __future__ import annotations

from collections.abc import Iterable

from checkers import DType
from checkers.expressions import Dim, all_of, equal, floor_div, less, modulo, product
from safe_plugins.onnx.ir.constants import DTYPES
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.shapes.operators.indexing import require_indices
from safe_plugins.onnx.shapes.step import Step
from safe_plugins.onnx.shapes.values import Shape


def ranked(step: Step, index: int, *ranks: int) -> Shape:
    """An input's shape, which must have one of `ranks`."""
    shape = step.shape(index)
    if len(shape) not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise InvalidNodeError(f"needs rank {wanted} in input {index}, not {len(shape)}")
    return shape


def with_axis(shape: Shape, axis: int, *dims: Dim) -> Shape:
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def size(step: Step, index: int) -> Dim:
    return product(step.shape(index))


def filled(dims: Iterable[Dim]) -> Dim:
    """1 where none of `dims` is 0."""
    return all_of(less(0, dim) for dim in dims)


def require_optional(step: Step, index: int, shape: Shape, rule: str) -> None:
    if step.has(index):
        step.require_shape(index, shape, rule)


def require_single(step: Step, index: int, role: str) -> None:
    if step.has(index):
        step.require(equal(size(step, index), 1), f"{role} is a single value")


def require_between(step: Step, index: int, low: Dim, high: Dim, rule: str) -> None:
    """Of an optional input's elements, unless they come from data. Both ends are allowed."""
    if step.has(index):
        require_indices(step, index, [(low, high)], rule)


def single(step: Step, index: int, role: str) -> Dim:
    """An input that is one integer."""
    if len(dims := step.dims(index)) != 1:
        raise InvalidNodeError(f"needs a single value as its {role}")
    return dims[0]


def split_evenly(step: Step, total: Dim, parts: Dim, rule: str) -> Dim:
    """The size of each part."""
    step.require(equal(modulo(total, parts), 0), rule)
    return step.sizes.simplify(floor_div(total, parts))


def positive(step: Step, name: str, default: int | None = None) -> int:
    """An attribute."""
    if (value := step.node.integer(name, default)) < 1:
        raise InvalidNodeError(f"needs a positive {name}")
    return value


def named_type(step: Step, name: str, default: DType | None) -> DType | None:
    """The element type that an attribute names."""
    if not (code := step.node.integer(name, 0)):
        return default
    if code not in DTYPES:
        raise UnknownShapeError(step.blame(f"has {name} = {code}, a type that TensorRT lacks"))
    return DTYPES[code]


def leave_unproved(step: Step, indices: Iterable[int]) -> None:
    """For optional inputs that TensorRT does not import, and that the rule does not follow."""
    for index in filter(step.has, indices):
        raise UnknownShapeError(step.blame(f"has input {index}, for which there is no rule"))
