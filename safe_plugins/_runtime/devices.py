"""Devices by their names, and CUDA streams by their handles."""

from __future__ import annotations

import re
import reprlib
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np

from safe_plugins._runtime.host import Host
from safe_plugins.errors import refusal

if TYPE_CHECKING:
    from safe_plugins._runtime.cuda import CudaDevice


class CudaStream(Protocol):
    """A stream of PyTorch, CuPy or cuda.core."""

    def __cuda_stream__(self) -> tuple[int, int]: ...


Stream: TypeAlias = int | CudaStream


Device: TypeAlias = "Host | CudaDevice"

HOST = Host()


def open_device(name: object) -> Device:
    """The device called "cpu", "cuda" (the calling thread's current one) or "cuda:N"."""
    if str(name) == HOST.name:
        return HOST
    match = re.fullmatch(r"cuda(?::([0-9]{1,4}))?", str(name))
    if match is None:
        raise refusal(f"device must be 'cpu', 'cuda' or 'cuda:N', not {reprlib.repr(name)}")
    from safe_plugins._runtime import cuda

    return cuda.open_device(cuda.current_ordinal() if match[1] is None else int(match[1]))


def stream_handle(stream: object) -> int:
    """The cudaStream_t of an integer or of a library's stream."""
    if type(stream) is int and 0 <= stream < 2**64:
        return stream
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    # PyTorch's streams were late to adopt the protocol.
    handle = getattr(stream, "cuda_stream", stream)
    if (
        isinstance(handle, int | np.integer)
        and not isinstance(handle, bool)
        and 0 <= handle < 2**64
    ):
        return int(handle)
    raise refusal(
        "stream must be an integer handle or a stream of PyTorch, CuPy or cuda.core, "
        f"not {reprlib.repr(stream)}"
    )
