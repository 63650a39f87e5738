"""Messages to and from the host's process. native/host/wire.hpp is the other end."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import TypeAlias

Value: TypeAlias = "int | str | bytes | Sequence[Value]"

_INTEGER = struct.Struct("=q")


class Encoded(bytes):
    """Values that `encode` has already written."""


def encode(*values: Value) -> Encoded:
    """Text, bytes and sequences follow their length."""
    parts: list[bytes] = []
    for value in values:
        if isinstance(value, int):
            parts.append(_INTEGER.pack(value))
        elif isinstance(value, Encoded):
            parts.append(value)
        elif isinstance(value, str | bytes):
            data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
            parts += _INTEGER.pack(len(data)), data
        else:
            parts += _INTEGER.pack(len(value)), encode(*value)
    return Encoded(b"".join(parts))


class Reader:
    def __init__(self, content: bytes) -> None:
        self.content, self._at = content, 0

    def integer(self) -> int:
        self._at += _INTEGER.size
        return int(_INTEGER.unpack_from(self.content, self._at - _INTEGER.size)[0])

    def integers(self) -> list[int]:
        return [self.integer() for _ in self.items()]

    def items(self) -> range:
        return range(self.integer())

    def data(self) -> bytes:
        size = self.integer()
        self._at += size
        return self.content[self._at - size : self._at]

    def text(self) -> str:
        return self.data().decode(errors="replace")
