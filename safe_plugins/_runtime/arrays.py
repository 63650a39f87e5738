"""The few things that the array functions need of NumPy, PyTorch and CuPy."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from checkers import Code
from safe_plugins._runtime import dlpack
from safe_plugins._runtime.dlpack import is_on_cuda
from safe_plugins._runtime.layouts import Layout
from safe_plugins._runtime.library import buffer_address
from safe_plugins._runtime.torch_checks import LARGEST_ITEM, TensorChecks
from safe_plugins.errors import refusal

Native: TypeAlias = Any  # an array of the library at hand, which is imported only by the caller

_C_CONTIGUOUS = 1  # among the flags of a NumPy array


class Array(Protocol):
    """An array of NumPy, PyTorch, CuPy, or any library that speaks DLPack."""

    def __dlpack_device__(self) -> tuple[int, int]: ...


def to_numpy(name: str, array: Native, is_written: bool = False) -> NDArray[np.generic]:
    """A host array's values: a view, unless its bytes are not its values."""
    array = shareable(name, array, is_written)
    if isinstance(array, np.ndarray):
        return np.asarray(array)
    if is_on_cuda(name, array):
        raise refusal(
            f"{name} is on a CUDA device, but a host array is needed; an array function runs on "
            "a device only when its first array is one of PyTorch or CuPy there"
        )
    if not is_written:
        try:
            return np.from_dlpack(array)  # much quicker, for the types that it knows
        except dlpack.ERRORS:
            pass
    return dlpack.host_view(name, array)


def shareable(name: str, array: Native, is_written: bool = False) -> Native:
    """The array, in a form that loses nothing when another library views its memory."""
    library = library_of(array)
    is_own = isinstance(array, library.array_type)
    return library.shareable(name, array, is_written) if is_own else array


def _device_view(name: str, array: Native, is_written: bool, consumer: Any) -> Native:
    """Another library's CUDA array in PyTorch or CuPy, which would ignore that it is read-only."""
    array = shareable(name, array, is_written)
    if is_written and not dlpack.borrow(name, array, dlpack.UNORDERED).is_writable:
        raise refusal(f"{name} is read-only")
    try:
        return consumer.from_dlpack(array)
    except dlpack.ERRORS as error:
        raise dlpack.not_shared(name, error) from error


class NumPy:
    """Also serves every other library's host arrays, as NumPy views.

    `signature` and `pointer` are functions made once, since every call applies them to every array.
    """

    array_type: type = np.ndarray

    def adopt(self, name: str, array: Native, is_written: bool = False) -> Native:
        """A view of another library's array."""
        return to_numpy(name, array, is_written)

    def shareable(self, name: str, array: Native, is_written: bool = False) -> Native:
        """Refuses an array of this library that carries what its bytes do not."""
        kind = type(array)
        if kind is self.array_type:
            return array
        if isinstance(array, np.ma.MaskedArray):
            if np.ma.is_masked(array):
                raise refusal(
                    f"{name} has masked elements, and its mask would be lost; pass its "
                    "filled(value) or its data",
                    Code.INPUT_TYPE,
                )
        elif any(
            getattr(kind, hook) is not getattr(self.array_type, hook)
            for hook in ("__array_ufunc__", "__array_function__")
        ):
            raise refusal(
                f"{name} is a {kind.__name__}, which defines its own operations, as for units or "
                "a mask; pass a plain array",
                Code.INPUT_TYPE,
            )
        return array

    @functools.cached_property
    def signature(self) -> Callable[[Native], Hashable]:
        """Gives what is quick to make, and equal only for arrays of one layout and writability."""

        def signature(array: Native) -> Hashable:
            flags = array.flags.num  # aligned, writable, and so on
            return (
                array.dtype,
                array.shape,
                flags if flags & _C_CONTIGUOUS else (flags, array.strides),
            )

        return signature

    @functools.cached_property
    def pointer(self) -> Callable[[Native], int]:
        """Gives the address of a row-major array, sooner than `address` does."""
        return buffer_address()

    def layout(self, name: str, array: Native) -> Layout:
        dtype = self.shareable(name, array).dtype
        copy_reason = "" if dtype.isnative else "byte-swapped"
        layout = Layout(dtype.name, array.shape, array.strides, dtype.itemsize, "cpu", copy_reason)
        return layout.at(self.address(array))

    def is_writable(self, array: Native) -> bool:
        return bool(array.flags.writeable)

    def note_write(self, array: Native) -> None:
        """Tells the library that a kernel writes to the array."""

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any], like: Native) -> Native:
        return np.empty(shape, dtype)

    def copy(self, source: Native, target: Native) -> None:
        target[...] = source

    def permute(self, array: Native, order: tuple[int, ...]) -> Native:
        return array.transpose(order)

    def address(self, array: Native) -> int:
        return int(array.ctypes.data)

    def current_stream(self, ordinal: int) -> int:
        """The library's current stream. NumPy has none, which leaves CUDA's default."""
        return 0

    def using_stream(self, ordinal: int, stream: int) -> AbstractContextManager[object]:
        return contextlib.nullcontext()


class Torch(NumPy):
    def __init__(self) -> None:
        self._torch = sys.modules["torch"]
        self.array_type = self._torch.Tensor
        self._checks = TensorChecks()
        self._type = functools.cache(lambda dtype: getattr(self._torch, dtype.name))

    def adopt(self, name: str, array: Native, is_written: bool = False) -> Native:
        if isinstance(array, self.array_type):
            return array
        if is_on_cuda(name, array):
            return _device_view(name, array, is_written, self._torch)
        host: Native = to_numpy(name, array, is_written)
        is_whole = all(step >= 0 and not step % (host.itemsize or 1) for step in host.strides)
        if not (host.flags.writeable and host.dtype.isnative and is_whole):
            if is_written:
                raise refusal(
                    f"{name} is byte-swapped, read-only, reversed or strided by part of an "
                    "element, which no PyTorch tensor can be"
                )
            host = host.astype(host.dtype.newbyteorder("="))
        if host.dtype == "bfloat16":  # which NumPy cannot export
            return self._torch.from_numpy(host.view(np.int16)).view(self._torch.bfloat16)
        try:
            return self._torch.from_numpy(host)
        except TypeError as error:
            raise dlpack.not_shared(name, error) from error

    def shareable(self, name: str, array: Native, is_written: bool = False) -> Native:
        self._checks.require_readable(name, array)
        if reason := self._checks.copy_reason(array):
            if is_written:
                raise refusal(f"{name} is {reason}, which only PyTorch can write to")
            copy = self._torch.empty(array.shape, dtype=array.dtype, device=array.device)
            return copy.copy_(array)
        return array.detach() if array.requires_grad else array

    @functools.cached_property
    def signature(self) -> Callable[[Native], Hashable]:
        return self._checks.signature()

    @functools.cached_property
    def pointer(self) -> Callable[[Native], int]:
        return methodcaller("data_ptr")

    def layout(self, name: str, array: Native) -> Layout:
        self._checks.require_readable(name, array)
        size = array.element_size()
        strides = tuple(stride * size for stride in array.stride())
        dtype = str(array.dtype).removeprefix("torch.")
        copy_reason = self._checks.copy_reason(array)
        layout = Layout(dtype, tuple(array.shape), strides, size, str(array.device), copy_reason)
        return layout.at(self.address(array))

    def is_writable(self, array: Native) -> bool:
        return not array._is_zerotensor()

    def note_write(self, array: Native) -> None:
        # Otherwise a backward pass that saved the old values would silently use the new ones.
        self._torch.autograd.graph.increment_version(array)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any], like: Native) -> Native:
        return self._torch.empty(shape, dtype=self._type(dtype), device=like.device)

    def permute(self, array: Native, order: tuple[int, ...]) -> Native:
        return array.permute(order)

    def address(self, array: Native) -> int:
        return int(array.data_ptr())

    def current_stream(self, ordinal: int) -> int:
        # What PyTorch's own generated code calls: the public way builds an object each time.
        return int(self._torch._C._cuda_getCurrentRawStream(ordinal))

    def using_stream(self, ordinal: int, stream: int) -> AbstractContextManager[object]:
        cuda = self._torch.cuda
        wrapped = cuda.ExternalStream(stream, ordinal) if stream else cuda.default_stream(ordinal)
        context: AbstractContextManager[object] = cuda.stream(wrapped)
        return context


class _ForeignStream(NamedTuple):
    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


class CuPy(NumPy):
    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]
        self.array_type = self._cupy.ndarray

    def adopt(self, name: str, array: Native, is_written: bool = False) -> Native:
        if isinstance(array, self.array_type):
            return self.shareable(name, array)
        if not is_on_cuda(name, array):
            raise refusal(f"{name} is on cpu, but the first array is on a CUDA device")
        return _device_view(name, array, is_written, self._cupy)

    @functools.cached_property
    def signature(self) -> Callable[[Native], Hashable]:
        layout = attrgetter("dtype", "shape", "strides", "data.device_id")
        return lambda array: (layout(array), array.data.ptr % LARGEST_ITEM)

    @functools.cached_property
    def pointer(self) -> Callable[[Native], int]:
        return attrgetter("data.ptr")

    def layout(self, name: str, array: Native) -> Layout:
        return super().layout(name, array)._replace(device=f"cuda:{array.data.device_id}")

    def is_writable(self, array: Native) -> bool:
        return True

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any], like: Native) -> Native:
        with like.device:
            return self._cupy.empty(shape, dtype)

    def copy(self, source: Native, target: Native) -> None:
        with target.device:  # CuPy would use the current device's stream, and race with the kernel
            target[...] = source

    def address(self, array: Native) -> int:
        return int(array.data.ptr)

    def current_stream(self, ordinal: int) -> int:
        return int(self._cupy.cuda.get_current_stream(ordinal).ptr)

    @contextlib.contextmanager
    def using_stream(self, ordinal: int, stream: int) -> Iterator[None]:
        cuda = self._cupy.cuda
        with cuda.Device(ordinal), cuda.Stream.from_external(_ForeignStream(stream)):
            yield


ArrayLibrary: TypeAlias = NumPy

NUMPY = NumPy()


@functools.cache
def _library(name: str) -> ArrayLibrary:
    return Torch() if name == "torch" else CuPy()


def library_of(array: object) -> ArrayLibrary:
    array_type: type = type(array)
    return NUMPY if array_type is np.ndarray else _library_of_type(array_type)


@functools.lru_cache(maxsize=64)
def _library_of_type(array_type: type) -> ArrayLibrary:
    for base in array_type.__mro__:
        if (base.__module__, base.__name__) in (("torch", "Tensor"), ("cupy", "ndarray")):
            return _library(base.__module__)
    return NUMPY
