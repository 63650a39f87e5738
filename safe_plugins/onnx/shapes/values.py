"""What is known of a tensor while shapes travel through a graph."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from checkers import DType
from checkers.expressions import Dim, all_of, less
from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.graph import Node

MAX_TRACKED = 64  # elements: enough for any tensor that takes part in computing a shape
MAX_COLUMNS = 8  # a row of indices has one for each axis
_MAX_SCANNED = 2**22  # elements of a constant that may be a list of indices

REAL_TYPES = (DType.FLOAT16, DType.FLOAT32, DType.FLOAT64)
INTEGER_RANGES: dict[DType | None, tuple[int, int]] = {
    DType.BOOL: (0, 1),
    **{
        dtype: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
        for dtype in DType
        if "int" in dtype and dtype.bits >= 8
    },
}


class Ratio(NamedTuple):
    numerator: Dim
    denominator: Dim
    """Positive."""
    is_rounded: bool = False
    """Whether the element is only the real nearest to it, between the same two integers."""


@dataclass(frozen=True, eq=False)
class Real:
    """A floating-point element, somewhere in a closed range. Both ends are finite."""

    low: float
    high: float
    ratio: Ratio | None = None
    source: Dim = 0
    table: NDArray[np.float64] | None = None
    """Its value at each entry of the table of `source`, the size that it was computed from."""


Element: TypeAlias = Dim | Real
Elements: TypeAlias = NDArray[np.object_]
Shape: TypeAlias = tuple[Dim, ...]


@dataclass(frozen=True)
class Bounds:
    """On the elements of a tensor that do not come from data. Meaningless if it is empty."""

    low: Element
    high: Element
    is_tight: bool = True
    """Whether both ends occur."""
    step: int | None = None
    """The difference between neighbours in row-major order, if that is constant."""
    columns: tuple[Bounds | None, ...] = ()
    """For each index of a short last axis, or None where that column comes from data."""

    @classmethod
    def of(cls, numbers: NDArray[np.int64]) -> Bounds:
        gaps = np.diff(numbers.ravel())
        step = int(gaps[0]) if gaps.size and (gaps == gaps[0]).all() else None
        is_rows = numbers.ndim > 1 and numbers.shape[-1] <= MAX_COLUMNS
        columns = numbers.reshape(-1, numbers.shape[-1]).T if is_rows else ()
        return cls(int(numbers.min()), int(numbers.max()), True, step, tuple(map(cls.of, columns)))


class Origin(NamedTuple):
    node: Node
    inputs: Sequence[Value | None]


@dataclass(frozen=True, eq=False, slots=True)
class Value:
    dtype: DType | None
    shape: Shape | None
    elements: Elements | None = None
    """Of a small tensor, if known: a `Dim` for each integer or bool, a `Real` for each real."""
    why_unknown: str = ""
    """Why the type, the rank or the elements are not known."""
    bounds: Bounds | None = None
    """In the place of `elements`, for a larger tensor."""
    is_data: bool = False
    """Whether it depends on the values in the user's tensors, of which a proof says nothing."""
    origin: Origin | None = None
    constant: Constant | None = None
    """Where a tensor comes from that has no `elements`, and does not depend on data."""

    @classmethod
    def unknown(cls, why: str) -> Value:
        return cls(None, None, why_unknown=why)

    @classmethod
    def of_dims(cls, dims: Sequence[Dim]) -> Value:
        return cls(DType.INT64, (len(dims),), arrange(dims, (len(dims),)))

    @classmethod
    def of(cls, constant: Constant) -> Value:
        dtype, shape = constant.dtype, constant.shape
        is_tracked = is_small(shape) and (dtype in INTEGER_RANGES or dtype in REAL_TYPES)
        may_index = dtype in (DType.INT32, DType.INT64) and 0 < constant.size <= _MAX_SCANNED
        if not is_tracked and not may_index:
            return cls(dtype, shape, constant=constant)
        try:
            array = constant.read()
        except ModelError as error:
            return cls(dtype, shape, why_unknown=str(error))
        if not is_tracked:
            return cls(dtype, shape, bounds=Bounds.of(array.astype(np.int64)), constant=constant)
        numbers = array.ravel().tolist()
        if dtype in INTEGER_RANGES:
            return cls(dtype, shape, arrange(map(int, numbers), shape))
        if not all(map(math.isfinite, numbers)):
            return cls(dtype, shape, constant=constant)
        return cls(dtype, shape, arrange(map(Real, numbers, numbers), shape))


def is_concrete(dims: Sequence[Dim]) -> TypeGuard[Sequence[int]]:
    return all(isinstance(dim, int) for dim in dims)


def is_small(shape: Shape | None) -> TypeGuard[tuple[int, ...]]:
    """Whether the elements of a tensor of this shape are tracked."""
    if shape is None or not is_concrete(shape) or len(shape) > 8 or min(shape, default=0) < 0:
        return False
    return math.prod(max(extent, 1) for extent in shape) <= MAX_TRACKED


def arrange(elements: Iterable[Element], shape: Sequence[int]) -> Elements:
    return np.fromiter(elements, dtype=object).reshape(shape)


def with_axis(shape: Shape, axis: int, *dims: Dim) -> Shape:
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def filled(dims: Iterable[Dim]) -> Dim:
    """1 where none of `dims` is 0."""
    return all_of(less(0, dim) for dim in dims)
