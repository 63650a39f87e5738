"""Conversions between logical arrays and the memory formats of TensorRT and Ascend."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from checkers import Format
from safe_plugins._runtime.arrays import Array, to_numpy
from safe_plugins._runtime.layouts import Formatted, describe, named_format, require_physical_shape
from safe_plugins.errors import refusal


def to_format(array: Array, format: Format | str) -> Formatted[NDArray[np.generic]]:
    """Copies a host array into `format`. Padding channels are zero."""
    values = _host_values("array", array)
    tensor = describe("array", values.dtype.name, values.shape, named_format(format))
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
        return np.copy(data, "C")
    shape = formatted.shape
    if tensor.format.is_blocked:
        padded_shape = (*shape[:axis], data.shape[axis] * data.shape[-1], *shape[axis + 1 :])
        padded = np.moveaxis(data, -1, axis + 1).reshape(padded_shape)
    else:
        padded = np.moveaxis(data, -1, axis)
    return np.copy(padded[tuple(map(slice, shape))], "C")


def _host_values(name: str, array: Array) -> NDArray[np.generic]:
    """In the host's byte order, since the result's address may be handed to a plugin."""
    values = to_numpy(name, array)
    return values.astype(values.dtype.newbyteorder("="), copy=False)
