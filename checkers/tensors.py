"""Element types, memory formats and tensor descriptors."""

from __future__ import annotations

import math
import operator
import struct
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn, SupportsIndex

from checkers.enums import StrEnum
from checkers.expressions import Dim, Expr

MAX_RANK = 8


class DType(StrEnum):
    """An element type, by NumPy's name. Those after `E8M0` exist so that they can be refused."""

    FLOAT32 = "float32"
    FLOAT16 = "float16"
    INT8 = "int8"
    INT32 = "int32"
    BOOL = "bool"
    UINT8 = "uint8"
    FP8 = "float8_e4m3fn"
    BFLOAT16 = "bfloat16"
    INT64 = "int64"
    INT4 = "int4"
    FP4 = "float4_e2m1fn"
    E8M0 = "float8_e8m0fnu"
    FLOAT64 = "float64"
    INT16 = "int16"
    UINT16 = "uint16"
    UINT32 = "uint32"
    UINT64 = "uint64"

    @classmethod
    def _missing_(cls, value: object) -> DType:
        """Takes the types of NumPy, CuPy and PyTorch too, without importing them."""
        name = value.__name__ if isinstance(value, type) else str(value).removeprefix("torch.")
        for dtype in cls:
            if dtype.value == name:
                return dtype
        raise ValueError(f"there is no element type {value!r}; choose from {', '.join(cls)}")

    @property
    def code(self) -> int:
        """The number in TensorRT's DataType."""
        if self not in TENSORRT_TYPES:
            raise ValueError(f"TensorRT has no type {self}")
        return TENSORRT_TYPES.index(self)

    @property
    def bits(self) -> int:
        return _BITS[self]

    @property
    def is_float(self) -> bool:
        return "float" in self.value

    @property
    def limits(self) -> tuple[int, int] | tuple[float, float]:
        """The least and the greatest finite value."""
        if self is DType.BOOL:
            return 0, 1
        if self.is_float:
            return -_LARGEST[self], _LARGEST[self]
        count = 1 << self.bits
        return (0, count - 1) if self.startswith("u") else (-count // 2, count // 2 - 1)


TENSORRT_TYPES = tuple(DType)[: tuple(DType).index(DType.E8M0) + 1]

_BITS = {
    dtype: bits
    for bits, dtypes in {
        4: (DType.INT4, DType.FP4),
        8: (DType.INT8, DType.UINT8, DType.BOOL, DType.FP8, DType.E8M0),
        16: (DType.FLOAT16, DType.BFLOAT16, DType.INT16, DType.UINT16),
        32: (DType.FLOAT32, DType.INT32, DType.UINT32),
        64: (DType.FLOAT64, DType.INT64, DType.UINT64),
    }.items()
    for dtype in dtypes
}
_LARGEST = {
    DType.FP4: 6.0,
    DType.FP8: 448.0,
    DType.E8M0: 2.0**127,
    DType.FLOAT16: 65504.0,
    DType.BFLOAT16: (2 - 2**-7) * 2.0**127,
    DType.FLOAT32: (2 - 2**-23) * 2.0**127,
    DType.FLOAT64: sys.float_info.max,
}


class Format(StrEnum):
    """TensorRT's formats outside DLA, and Ascend's NC1HWC0."""

    LINEAR = "linear"
    CHW2 = "CHW2"
    HWC8 = "HWC8"
    CHW4 = "CHW4"
    CHW16 = "CHW16"
    CHW32 = "CHW32"
    DHWC8 = "DHWC8"
    CDHW32 = "CDHW32"
    HWC = "HWC"
    HWC16 = "HWC16"
    DHWC = "DHWC"
    NC1HWC0 = "NC1HWC0"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ValueError(f"there is no format {value!r}; choose from {', '.join(cls)}")

    @property
    def code(self) -> int:
        """The number in TensorRT's TensorFormat, and in the C interface."""
        return _LAYOUTS[self].code

    @property
    def dtypes(self) -> tuple[DType, ...]:
        """The types that can be stored in this format."""
        return _LAYOUTS[self].dtypes

    @property
    def min_rank(self) -> int:
        """The channel axis is this far from the end of a shape. Linear has none."""
        return _LAYOUTS[self].min_rank

    @property
    def is_blocked(self) -> bool:
        """Whether channels are split into blocks, [N, C/V, H, W, V], rather than moved last."""
        return _LAYOUTS[self].is_blocked

    def vector_width(self, dtype: DType) -> int:
        """The channel count is padded to a multiple of this."""
        return 32 if self is Format.NC1HWC0 and dtype.bits == 8 else _LAYOUTS[self].width


class _Layout(NamedTuple):
    code: int
    min_rank: int
    is_blocked: bool
    width: int
    dtypes: tuple[DType, ...]


_HALVES = (DType.FLOAT16, DType.BFLOAT16)
_COMMON = (DType.FLOAT32, DType.FLOAT16, DType.INT8)

# The types are those of TensorRT's header, and those that TensorRT-RTX offers to plugins besides.
_LAYOUTS = {
    Format.LINEAR: _Layout(0, 0, False, 1, tuple(DType)),
    Format.CHW2: _Layout(1, 3, True, 2, _HALVES),
    Format.HWC8: _Layout(2, 3, False, 8, _HALVES),
    Format.CHW4: _Layout(3, 3, True, 4, (DType.INT8, *_HALVES)),
    Format.CHW16: _Layout(4, 3, True, 16, (DType.FLOAT16,)),
    Format.CHW32: _Layout(5, 3, True, 32, _COMMON),
    Format.DHWC8: _Layout(6, 4, False, 8, _HALVES),
    Format.CDHW32: _Layout(7, 4, True, 32, (DType.FLOAT16, DType.INT8)),
    Format.HWC: _Layout(8, 3, False, 1, (DType.FLOAT32, DType.FLOAT16, DType.UINT8)),
    Format.HWC16: _Layout(11, 3, False, 16, (DType.FLOAT16, DType.INT8, DType.FP8)),
    Format.DHWC: _Layout(12, 4, False, 1, (DType.FLOAT32,)),
    Format.NC1HWC0: _Layout(64, 3, True, 16, (*_COMMON, DType.UINT8)),
}


@dataclass(frozen=True, slots=True, init=False)
class Tensor:
    """Describes a tensor without holding it. `shape` is logical: NCHW in every format.

    The extents may be expressions. The properties that describe storage need integers.
    """

    dtype: DType
    shape: tuple[Dim, ...]
    format: Format

    def __init__(
        self, dtype: object, shape: Iterable[SupportsIndex | Expr], format: str = Format.LINEAR
    ) -> None:
        """`dtype` is a DType, its name, or a type of NumPy, CuPy or PyTorch."""
        try:
            dims = [dim if isinstance(dim, Expr) else operator.index(dim) for dim in shape]
        except TypeError:
            raise TypeError(f"shape must be a sequence of integers, not {shape!r}") from None
        object.__setattr__(self, "dtype", DType(dtype))
        object.__setattr__(self, "shape", tuple(dims))
        object.__setattr__(self, "format", Format(format))

    def __str__(self) -> str:
        layout = "" if self.format is Format.LINEAR else f" {self.format}"
        return f"{self.dtype}{list(self.shape)}{layout}"

    @property
    def is_concrete(self) -> bool:
        return all(isinstance(extent, int) for extent in self.shape)

    @property
    def extents(self) -> tuple[int, ...]:
        """`shape`, which must be concrete."""
        extents = tuple(extent for extent in self.shape if isinstance(extent, int))
        if len(extents) != len(self.shape):
            raise ValueError(f"{self} has no concrete shape")
        return extents

    @property
    def channel_axis(self) -> int | None:
        """The axis that the format pads and moves."""
        if self.format is Format.LINEAR:
            return None
        if len(self.shape) < self.format.min_rank:
            raise ValueError(f"{self.format} needs rank {self.format.min_rank} or more: {self}")
        return len(self.shape) - self.format.min_rank

    @property
    def physical_shape(self) -> tuple[int, ...]:
        """The shape of the row-major array that stores the tensor, padding included."""
        extents, axis = self.extents, self.channel_axis
        if axis is None:
            return extents
        width = self.format.vector_width(self.dtype)
        batch, blocks, space = extents[:axis], -(-extents[axis] // width), extents[axis + 1 :]
        if self.format.is_blocked:
            return (*batch, blocks, *space, width)
        return (*batch, *space, blocks * width)

    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each axis of `physical_shape`, in elements."""
        physical = self.physical_shape
        return tuple(math.prod(physical[axis + 1 :]) for axis in range(len(physical)))

    @property
    def nbytes(self) -> int:
        return -(-math.prod(self.physical_shape) * self.dtype.bits // 8)


def round_to(dtype: DType, value: float) -> float:
    """`value` as a floating-point type stores it. Types of under 16 bits count as float32."""
    code = {DType.FLOAT16: "<e", DType.FLOAT64: "<d"}.get(dtype, "<f")
    try:
        if dtype is DType.BFLOAT16 and value and math.isfinite(value):
            step = 2.0 ** (max(math.frexp(value)[1], -125) - 8)  # float32's range, with 8 bits
            value = round(value / step) * step
        return float(struct.unpack(code, struct.pack(code, float(value)))[0])
    except OverflowError:
        return math.inf if value > 0 else -math.inf
