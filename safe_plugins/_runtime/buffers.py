"""Checks the memory that a caller hands to a loaded plugin."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from checkers import Tensor
from safe_plugins._runtime import dlpack
from safe_plugins._runtime.arrays import library_of
from safe_plugins._runtime.kernel import WORKSPACE_ALIGNMENT
from safe_plugins._runtime.layouts import CHANNELS_LAST, Formatted, Layout, is_channels_last
from safe_plugins.errors import refusal


class BufferList:
    """The inputs or the outputs of one plugin."""

    def __init__(
        self, name: str, tensors: Sequence[Tensor], device: str, *, is_written: bool
    ) -> None:
        self._name, self._tensors = name, tensors
        self._device, self._is_written = device, is_written
        # The signature of the last row-major array that passed, by position.
        self._passed: list[Hashable] = [None] * len(tensors)

    def pointers(self, buffers: Sequence[Any]) -> list[int]:
        if not isinstance(buffers, (list, tuple)) or len(buffers) != len(self._tensors):
            tensors = ", ".join(map(str, self._tensors))
            raise refusal(f"{self._name} must be a list of buffers for {tensors}")
        return [*map(self._pointer, range(len(buffers)), buffers)]

    def _pointer(self, index: int, buffer: Any) -> int:
        if type(buffer) is int or isinstance(buffer, np.integer):
            return _valid_address(self._name, int(buffer))
        data = buffer.data if isinstance(buffer, Formatted) else buffer
        library = library_of(data)
        if self._is_written:
            library.note_write(data)
        signature = None
        if type(buffer) is library.array_type:
            signature = library, library.signature(buffer)
            if signature == self._passed[index]:
                return library.pointer(buffer)
        address, layout = self._checked(f"{self._name}[{index}]", buffer, self._tensors[index])
        if layout.is_dense():
            self._passed[index] = signature
        return address

    def _checked(self, name: str, buffer: Any, tensor: Tensor) -> tuple[int, Layout]:
        if isinstance(buffer, Formatted):
            if (buffer.format, buffer.shape) != (tensor.format, tensor.shape):
                raise refusal(f"{name} is {list(buffer.shape)} {buffer.format}, not {tensor}")
            buffer = buffer.data
        address, layout = _located(name, buffer, self._device, is_written=self._is_written)
        is_physical = layout.shape == tensor.physical_shape and layout.is_dense()
        is_logical = layout.shape == tensor.shape and is_channels_last(tensor)
        is_packed = is_physical or (is_logical and layout.is_dense(CHANNELS_LAST))
        if layout.dtype != tensor.dtype or not is_packed:
            raise refusal(
                f"{name} is {layout.dtype}{list(layout.shape)} with strides {layout.strides}, but "
                f"{tensor} needs a packed {tensor.dtype}{list(tensor.physical_shape)}"
            )
        return address, layout


def workspace_address(workspace: object, needed: int, device: str) -> int:
    if type(workspace) is int or isinstance(workspace, np.integer):
        return _valid_address("workspace", int(workspace))
    address, layout = _located("workspace", workspace, device, is_written=True)
    skipped = -address % WORKSPACE_ALIGNMENT
    size = max(math.prod(layout.shape) * layout.itemsize - skipped, 0)
    if not layout.is_dense() or size < needed:
        raise refusal(
            f"workspace must be a packed array with {needed} bytes after a "
            f"{WORKSPACE_ALIGNMENT}-byte boundary; it has {size}, with strides {layout.strides}"
        )
    return address + skipped


def _located(name: str, array: Any, device: str, *, is_written: bool) -> tuple[int, Layout]:
    """The address and layout of any library's array, whose stream is left alone."""
    library = library_of(array)
    if isinstance(array, library.array_type):
        layout, address = library.layout(name, array), library.address(array)
        is_read_only = is_written and not library.is_writable(array)
    else:
        stream = dlpack.UNORDERED if dlpack.is_on_cuda(name, array) else None
        address, layout, is_writable, _ = dlpack.borrow(name, array, stream)
        layout, is_read_only = layout.at(address), is_written and not is_writable
    if layout.copy_reason:
        raise refusal(
            f"{name} is {layout.copy_reason}, and a loaded plugin never copies; pass a plain copy"
        )
    if layout.device != device:
        raise refusal(f"{name} is on {layout.device}, but the plugin is on {device}")
    if is_read_only:
        raise refusal(f"{name} is read-only")
    return address, layout


def _valid_address(name: str, address: int) -> int:
    if not 0 <= address < 2**64:
        raise refusal(f"{reprlib.repr(address)}, given for {name}, is not an address")
    return address
