"""The places where a plugin can run, and memory there."""

from __future__ import annotations

import ctypes
import re
import reprlib
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from safe_plugins._runtime.native import backends
from safe_plugins.errors import Fault, refusal

if TYPE_CHECKING:
    from safe_plugins._runtime.cuda import CudaDevice

Scalar = TypeVar("Scalar", bound=np.generic)

_ALIGNMENT = 256  # as CUDA's allocations


class CudaStream(Protocol):
    """A stream of PyTorch, CuPy or cuda.core."""

    def __cuda_stream__(self) -> tuple[int, int]: ...


Stream: TypeAlias = int | CudaStream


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
