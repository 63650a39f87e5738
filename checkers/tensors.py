"""Element types, memory formats and tensor descriptors."""

from __future__ import annotations

import math
import operator
import struct
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn, SupportsIndex

from checkers.enums import StrEnum
from checkers.expressions import Dim, Expr

MAX_RANK = 8


class DType(StrEnum):
    """An element type, by NumPy's name. Those after `E8M0` exist so that they can be refused."""

    bits: int
    _largest: float

    def __new__(cls, value: Any, bits: int = 0, largest: float = 0) -> DType:
        dtype = str.__new__(cls, value)
        dtype._value_, dtype.bits, dtype._largest = value, bits, largest
        return dtype

    FLOAT32 = "float32", 32, (2 - 2**-23) * 2.0**127
    FLOAT16 = "float16", 16, 65504.0
    INT8 = "int8", 8
    INT32 = "int32", 32
    BOOL = "bool", 8
    UINT8 = "uint8", 8
    FP8 = "float8_e4m3fn", 8, 448.0
    BFLOAT16 = "bfloat16", 16, (2 - 2**-7) * 2.0**127
    INT64 = "int64", 64
    INT4 = "int4", 4
    FP4 = "float4_e2m1fn", 4, 6.0
    E8M0 = "float8_e8m0fnu", 8, 2.0**127
    FLOAT64 = "float64", 64, sys.float_info.max
    INT16 = "int16", 16
    UINT16 = "uint16", 16
    UINT32 = "uint32", 32
    UINT64 = "uint64", 64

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
    def is_float(self) -> bool:
        return "float" in self.value

    @property
    def limits(self) -> tuple[int, int] | tuple[float, float]:
        """The least and the greatest finite value."""
        if self is DType.BOOL:
            return 0, 1
        if self.is_float:
            return -self._largest, self._largest
        count = 1 << self.bits
        return (0, count - 1) if self.startswith("u") else (-count // 2, count // 2 - 1)


TENSORRT_TYPES = tuple(DType)[: tuple(DType).index(DType.E8M0) + 1]
_HALVES = (DType.FLOAT16, DType.BFLOAT16)
_COMMON = (DType.FLOAT32, DType.FLOAT16, DType.INT8)


class Format(StrEnum):
    """TensorRT's formats outside DLA, and Ascend's NC1HWC0."""

    code: int
    """The number in TensorRT's TensorFormat, and in the C interface."""
    min_rank: int
    """The channel axis is this far from the end of a shape. Linear has none."""
    is_blocked: bool
    """Whether channels are split into blocks, [N, C/V, H, W, V], rather than moved last."""
    _width: int
    dtypes: tuple[DType, ...]
    """The types of TensorRT's header, and those that TensorRT-RTX offers to plugins besides."""

    def __new__(cls, value: str, *layout: Any) -> Format:
        format = str.__new__(cls, value)
        format._value_ = value
        format.code, format.min_rank, format.is_blocked, format._width, format.dtypes = layout
        return format

    LINEAR = "linear", 0, 0, False, 1, tuple(DType)
    CHW2 = "CHW2", 1, 3, True, 2, _HALVES
    HWC8 = "HWC8", 2, 3, False, 8, _HALVES
    CHW4 = "CHW4", 3, 3, True, 4, (DType.INT8, *_HALVES)
    CHW16 = "CHW16", 4, 3, True, 16, (DType.FLOAT16,)
    CHW32 = "CHW32", 5, 3, True, 32, _COMMON
    DHWC8 = "DHWC8", 6, 4, False, 8, _HALVES
    CDHW32 = "CDHW32", 7, 4, True, 32, (DType.FLOAT16, DType.INT8)
    HWC = "HWC", 8, 3, False, 1, (DType.FLOAT32, DType.FLOAT16, DType.UINT8)
    HWC16 = "HWC16", 11, 3, False, 16, (DType.FLOAT16, DType.INT8, DType.FP8)
    DHWC = "DHWC", 12, 4, False, 1, (DType.FLOAT32,)
    NC1HWC0 = "NC1HWC0", 64, 3, True, 16, (*_COMMON, DType.UINT8)

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ValueError(f"there is no format {value!r}; choose from {', '.join(cls)}")

    def vector_width(self, dtype: DType) -> int:
        """The channel count is padded to a multiple of this."""
        return 32 if self is Format.NC1HWC0 and dtype.bits == 8 else self._width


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
