"""What is known of a tensor while shapes travel through a graph."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from checkers import DType
from checkers.expressions import Dim
from safe_plugins.onnx.constants import Constant
from safe_plugins.onnx.errors import ModelError

MAX_TRACKED = 64  # elements: enough for any tensor that takes part in computing a shape

REAL_TYPES = (DType.FLOAT16, DType.FLOAT32, DType.FLOAT64)
INTEGER_RANGES: dict[DType | None, tuple[int, int]] = {
    DType.BOOL: (0, 1),
    **{
        dtype: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
        for dtype in DType
        if "int" in dtype and dtype.bits >= 8
    },
}


@dataclass(frozen=True)
class Real:
    """A floating-point element, somewhere in a closed range. Both ends are finite."""

    low: float
    high: float


Element: TypeAlias = Dim | Real
Elements: TypeAlias = NDArray[np.object_]
Shape: TypeAlias = tuple[Dim, ...]


@dataclass(frozen=True, eq=False)
class Value:
    dtype: DType | None
    shape: Shape | None
    elements: Elements | None = None
    """Of a small tensor, if known: a `Dim` for each integer or bool, a `Real` for each real."""
    obstacle: str = ""
    """Why the type, the rank or the elements are not known."""

    @classmethod
    def of(cls, constant: Constant) -> Value:
        dtype, shape = constant.dtype, constant.shape
        if not is_small(shape) or not (dtype in INTEGER_RANGES or dtype in REAL_TYPES):
            return cls(dtype, shape)
        try:
            numbers = constant.read().ravel().tolist()
        except ModelError as error:
            return cls(dtype, shape, obstacle=str(error))
        if dtype in INTEGER_RANGES:
            return cls(dtype, shape, arrange(map(int, numbers), shape))
        if not all(map(math.isfinite, numbers)):
            return cls(dtype, shape)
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
