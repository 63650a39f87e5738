"""Buffers that lie against a page that cannot be touched, so that a stray read is a crash."""

from __future__ import annotations

import ctypes
import functools
import mmap

import numpy as np
from numpy.typing import NDArray

from safe_plugins.verification import UNWRITTEN

CAPACITY = 1 << 24

_BAND = 256  # of watched bytes, on the side that has no such page


class Buffer:
    """Exactly `content`, at the start or the end of the arena with this number."""

    def __init__(self, arena: int, content: bytes, at_end: bool, alignment: int = 1) -> None:
        memory, size = _arena(arena), len(content)
        start = (CAPACITY - size) // alignment * alignment if at_end else 0
        self._bands = memory[max(start - _BAND, 0) : start], memory[start + size :][:_BAND]
        for band in self._bands:
            band[:] = UNWRITTEN
        self.bytes, self._content = memory[start : start + size], content
        self.bytes[:] = np.frombuffer(content, np.uint8)
        self.address: int = memory.ctypes.data + start if size else 0

    @property
    def is_overrun(self) -> bool:
        return any(band.tobytes().strip(bytes([UNWRITTEN])) for band in self._bands)

    @property
    def is_changed(self) -> bool:
        return self.bytes.tobytes() != self._content


@functools.cache
def _arena(number: int) -> NDArray[np.uint8]:
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, CAPACITY + 2 * page, mmap.MAP_PRIVATE), np.uint8)
    for guard in memory[:page], memory[-page:]:
        address, size = ctypes.c_void_p(guard.ctypes.data), ctypes.c_size_t(page)
        if ctypes.CDLL(None, use_errno=True).mprotect(address, size, 0):
            raise OSError(ctypes.get_errno(), "a guard page cannot be made")
    return memory[page:-page]
