"""Conversions between logical arrays and the memory formats of TensorRT and Ascend."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from checkers import DType, Format, Tensor
from safe_plugins._runtime import arguments
from safe_plugins._runtime.arrays import Array, to_numpy
from safe_plugins.errors import refusal

_Data = TypeVar("_Data", covariant=True)


@dataclass(frozen=True, eq=False)  # with slots, Formatted[T](...) would raise
class Formatted(Generic[_Data]):
    """A tensor of logical `shape`, stored in `format`. `data` has the physical shape."""

    data: _Data
    format: Format
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "format", _format(self.format))
        object.__setattr__(self, "shape", arguments.extents("shape", self.shape))


def to_format(array: Array, format: Format | str) -> Formatted[NDArray[np.generic]]:
    """Copies a host array into `format`. Padding channels are zero."""
    values = _host_values("array", array)
    tensor = describe("array", values.dtype.name, values.shape, _format(format))
    axis = tensor.channel_axis
    if axis is None:
        return Formatted(values.copy(), tensor.format, values.shape)
    width = tensor.format.vector_width(tensor.dtype)
    padding = [(0, 0)] * values.ndim
    padding[axis] = (0, -values.shape[axis] % width)
    padded = np.pad(values, padding)
    if tensor.format.is_blocked:
        blocks = padded.shape[axis] // width
        padded = padded.reshape(*values.shape[:axis], blocks, width, *values.shape[axis + 1 :])
        axis += 1
    return Formatted(np.moveaxis(padded, axis, -1).copy(), tensor.format, values.shape)


def from_format(formatted: Formatted[Array]) -> NDArray[np.generic]:
    """Copies a formatted host tensor into a row-major array of its logical shape."""
    if not isinstance(formatted, Formatted):
        raise refusal(f"from_format takes a Formatted, not {type(formatted).__name__}")
    data = _host_values("data", formatted.data)
    tensor = describe("data", data.dtype.name, formatted.shape, formatted.format)
    require_physical_shape("data", tensor, data.shape)
    axis = tensor.channel_axis
    if axis is None:
        return data.copy()
    shape = formatted.shape
    if tensor.format.is_blocked:
        padded_shape = (*shape[:axis], data.shape[axis] * data.shape[-1], *shape[axis + 1 :])
        padded = np.moveaxis(data, -1, axis + 1).reshape(padded_shape)
    else:
        padded = np.moveaxis(data, -1, axis)
    return padded[tuple(map(slice, shape))].copy()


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


def _host_values(name: str, array: Array) -> NDArray[np.generic]:
    """In the host's byte order, since the result's address may be handed to a plugin."""
    values = to_numpy(name, array)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _format(name: Format | str) -> Format:
    try:
        return Format(name)
    except ValueError as error:
        raise refusal(str(error)) from None
