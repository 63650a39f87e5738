"""The CPU as a device, and a block of memory on any device."""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from safe_plugins._runtime.native import backends
from safe_plugins.errors import Fault

Scalar = TypeVar("Scalar", bound=np.generic)

_ALIGNMENT = 256  # as CUDA's allocations


class Memory(NamedTuple):
    address: int
    owner: Any  # frees the memory when it is dropped


class Host:
    name = "cpu"

    def pinned(self) -> Host:
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass

    def backends(self) -> tuple[str, ...]:
        return backends()

    def allocate(self, size: int) -> Memory:
        block = np.empty(size + _ALIGNMENT, np.uint8)
        aligned = block[-block.ctypes.data % _ALIGNMENT :][:size]
        return Memory(aligned.ctypes.data, aligned)

    def upload(self, array: NDArray[np.generic]) -> Memory:
        memory = self.allocate(array.nbytes)
        np.ndarray(array.shape, array.dtype, memory.owner)[...] = array
        return memory

    def download(self, memory: Memory, into: NDArray[Scalar], stream: int = 0) -> NDArray[Scalar]:
        into[...] = np.ndarray(into.shape, into.dtype, memory.owner)
        return into

    def synchronize(self, stream: int) -> None:
        pass

    def synchronize_all(self) -> None:
        pass

    def take_faults(self, fault_word: int, stream: int) -> Fault:
        word = ctypes.c_uint32.from_address(fault_word)
        faults, word.value = word.value, 0
        return Fault(faults)

    def peek_faults(self, fault_word: int) -> Fault:
        return Fault(ctypes.c_uint32.from_address(fault_word).value)
