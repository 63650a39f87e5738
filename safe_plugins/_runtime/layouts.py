"""How an array lies in memory: its strides, and the format that it is declared to have."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from checkers import DType, Format, Tensor
from safe_plugins._runtime.arguments import extents
from safe_plugins.errors import refusal

_Data = TypeVar("_Data", covariant=True)

CHANNELS_LAST = (0, 2, 3, 1)
CHANNELS_FIRST = (0, 3, 1, 2)
CHANNELS_LAST_FORMATS = (Format.HWC, Format.HWC16, Format.HWC8)


class Layout(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    itemsize: int
    device: str
    copy_reason: str = ""  # what the array is, if a kernel can use only a copy of it

    def is_dense(self, order: tuple[int, ...] | None = None) -> bool:
        """Whether the elements are packed, with their axes in `order` or else row-major."""
        step = self.itemsize
        for axis in reversed(order or range(len(self.shape))):
            if self.shape[axis] != 1 and self.strides[axis] != step and all(self.shape):
                return False
            step *= self.shape[axis]
        return not self.copy_reason

    def at(self, address: int) -> Layout:
        """This layout, for an array that starts at `address`."""
        is_misaligned = address % (self.itemsize or 1) and all(self.shape)
        return self._replace(copy_reason="not aligned to its elements") if is_misaligned else self

    def overlaps_itself(self) -> bool:
        reach = self.itemsize
        for stride, extent in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if extent > 1 and stride < reach and all(self.shape):
                return True
            reach += stride * (extent - 1)
        return False


@dataclass(frozen=True, eq=False)  # with slots, Formatted[T](...) would raise
class Formatted(Generic[_Data]):
    """A tensor of logical `shape`, stored in `format`. `data` has the physical shape."""

    data: _Data
    format: Format
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "format", named_format(self.format))
        object.__setattr__(self, "shape", extents("shape", self.shape))


def named_format(name: Format | str) -> Format:
    try:
        return Format(name)
    except ValueError as error:
        raise refusal(str(error)) from None


def describe(name: str, dtype: str, shape: tuple[int, ...], format: Format) -> Tensor:
    """The descriptor of an array, if such a tensor can exist."""
    if dtype not in tuple(DType):
        raise refusal(f"{name} holds {dtype}, which is not a tensor type")
    if dtype not in format.dtypes:
        raise refusal(f"{name} holds {dtype}, but {format} stores {', '.join(format.dtypes)}")
    if len(shape) < format.min_rank:
        raise refusal(f"{name} has rank {len(shape)}, but {format} needs {format.min_rank} or more")
    return Tensor(DType(dtype), shape, format)


def require_physical_shape(name: str, tensor: Tensor, shape: tuple[int, ...]) -> None:
    if shape != tensor.physical_shape:
        raise refusal(
            f"{name} has shape {list(shape)}, but {tensor} is stored as "
            f"{list(tensor.physical_shape)}"
        )


def is_channels_last(tensor: Tensor) -> bool:
    """Whether the tensor's memory is that of a plain array with its axes in `CHANNELS_LAST`."""
    return (
        tensor.format in CHANNELS_LAST_FORMATS
        and len(tensor.shape) == len(CHANNELS_LAST)
        and tensor.physical_shape[-1] == tensor.shape[1]
    )
