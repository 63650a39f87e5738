"""A CUDA device, through the driver's interface. Only device calls import this module."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from safe_plugins._runtime.host import Memory, Scalar
from safe_plugins.errors import BackendError, Fault

_SUCCESS = driver.CUresult.CUDA_SUCCESS
_NOT_CAPTURING = driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE
_RELAXED_CAPTURE = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
_DEFAULT_STREAM = 0
_LEGACY_STREAM = 1  # the default stream, by another handle
_NON_BLOCKING = int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)

# The driver has no atomic write of its own. native/tensorrt/standard has the same kernel.
_CLEARING_KERNEL = b"""
.version 7.0
.target sm_80
.address_size 64
.visible .entry keep_bits(.param .u64 word, .param .u32 kept) {
  .reg .u64 address;
  .reg .b32 mask;
  ld.param.u64 address, [word];
  ld.param.b32 mask, [kept];
  red.and.b32 [address], mask;
  ret;
}
\0"""


class _Allocation:
    """What a finalizer can watch."""


class _Context(NamedTuple):
    handle: int
    identifier: int  # unlike the handle, it is never used again

    def exists(self) -> bool:
        return bool(driver.cuCtxGetId(self.handle) == (_SUCCESS, self.identifier))


class CudaDevice:
    """Works in the calling thread's CUDA context, if that is one of this device's.

    Otherwise it works in the primary context. Entering makes the context current.
    """

    def __init__(self, ordinal: int, context: _Context | None = None) -> None:
        self.ordinal = ordinal
        self.name = f"cuda:{ordinal}"
        self._pinned = context

    def pinned(self) -> CudaDevice:
        """This device, always in the context that it would use now. For memory that is kept."""
        return CudaDevice(self.ordinal, self._context())

    def __enter__(self) -> None:
        _call(driver.cuCtxPushCurrent, self._handle())

    def __exit__(self, *exception: object) -> None:
        driver.cuCtxPopCurrent()

    def backends(self) -> tuple[str, ...]:
        return ("cuda",)

    def allocate(self, size: int) -> Memory:
        with self:
            address = _call(driver.cuMemAlloc, max(size, 1))
        owner = _Allocation()
        weakref.finalize(owner, self.pinned()._free, address).atexit = False
        return Memory(int(address), owner)

    def upload(self, array: NDArray[np.generic]) -> Memory:
        """New memory that holds `array`, ready for use on any stream."""
        source, memory = np.ascontiguousarray(array), self.allocate(array.nbytes)
        if source.nbytes:
            with self:
                _call(driver.cuMemcpyHtoD, memory.address, source.ctypes.data, source.nbytes)
            self.synchronize(_DEFAULT_STREAM)  # the copy returns once it is staged
        return memory

    def download(self, memory: Memory, into: NDArray[Scalar], stream: int = 0) -> NDArray[Scalar]:
        """Waits for `stream`, and fills `into`, which is contiguous."""
        if into.nbytes:
            with self:
                copy = into.ctypes.data, memory.address, into.nbytes
                _call(driver.cuMemcpyDtoHAsync, *copy, driver.CUstream(stream))
        self.synchronize(stream)
        return into

    def synchronize(self, stream: int) -> None:
        with self:
            _call(driver.cuStreamSynchronize, driver.CUstream(stream))

    def synchronize_all(self) -> None:
        with self:
            _call(driver.cuCtxSynchronize)

    def is_capturing(self, stream: int) -> bool:
        with self:
            return bool(
                _call(driver.cuStreamIsCapturing, driver.CUstream(stream)) != _NOT_CAPTURING
            )

    def order(self, earlier: int, later: int) -> None:
        """Makes `later` wait for the work now on `earlier`. The host does not wait."""
        # A graph cannot depend on work outside it: whoever launches it orders that.
        if earlier == later or (self.is_capturing(later) and not self._joins_capture(earlier)):
            return
        with self:
            event = _call(driver.cuEventCreate, int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING))
            try:
                _call(driver.cuEventRecord, event, driver.CUstream(earlier))
                _call(driver.cuStreamWaitEvent, driver.CUstream(later), event, 0)
            finally:
                driver.cuEventDestroy(event)

    def clear_faults(self, fault_word: int, stream: int) -> None:
        with self:
            _call(driver.cuMemsetD32Async, fault_word, 0, 1, driver.CUstream(stream))

    def read_faults(self, fault_word: int, stream: int) -> Fault:
        return Fault(
            int(self.download(Memory(fault_word, None), np.empty(1, np.uint32), stream)[0])
        )

    def take_faults(self, fault_word: int, stream: int) -> Fault:
        """Waits for `stream`, and clears only the bits that it returns, whatever else runs."""
        faults = self.read_faults(fault_word, stream)
        if faults:
            arguments = (fault_word, 0xFFFFFFFF ^ int(faults)), (ctypes.c_void_p, ctypes.c_uint32)
            with self:
                kernel, one = _clearing_kernel(self._context()), (1, 1, 1)
                queue = driver.CUstream(stream)
                _call(driver.cuLaunchKernel, kernel, *one, *one, 0, queue, arguments, 0)
            self.synchronize(stream)
        return faults

    def peek_faults(self, fault_word: int) -> Fault:
        """Waits for no stream, and disturbs no graph that is being captured."""
        with self, _relaxed_capture():
            stream = _call(driver.cuStreamCreate, _NON_BLOCKING)
            try:
                return self.read_faults(fault_word, int(stream))
            finally:
                driver.cuStreamDestroy(stream)

    def _handle(self) -> int:
        if self._pinned is None:
            current = int(_call(driver.cuCtxGetCurrent))
            is_ours = current and int(_call(driver.cuCtxGetDevice)) == self.ordinal
            return current if is_ours else _primary_context(self.ordinal)
        if not self._pinned.exists():
            raise BackendError(
                f"the CUDA context that was in use on {self.name} has been destroyed"
            )
        return self._pinned.handle

    def _context(self) -> _Context:
        handle = self._handle()
        return _Context(handle, int(_call(driver.cuCtxGetId, handle)))

    def _joins_capture(self, stream: int) -> bool:
        # The default stream is never captured, and asking about it during a capture can fail.
        return stream not in (_DEFAULT_STREAM, _LEGACY_STREAM) and self.is_capturing(stream)

    def _free(self, address: object) -> None:
        # A finalizer has nobody to tell of a failure. Freeing waits for the device's work.
        with contextlib.suppress(BackendError), self, _relaxed_capture():
            driver.cuMemFree(address)


@contextlib.contextmanager
def _relaxed_capture() -> Iterator[None]:
    """Allows what would otherwise invalidate a capture, during which the collector can run."""
    mode = _call(driver.cuThreadExchangeStreamCaptureMode, _RELAXED_CAPTURE)
    try:
        yield
    finally:
        driver.cuThreadExchangeStreamCaptureMode(mode)


@functools.cache
def _primary_context(ordinal: int) -> int:
    return int(_call(driver.cuDevicePrimaryCtxRetain, _call(driver.cuDeviceGet, ordinal)))


@functools.cache
def _clearing_kernel(context: _Context) -> object:
    """Loaded at the first fault in `context`, which is current, and unloaded with it."""
    with _relaxed_capture():
        module = _call(driver.cuModuleLoadData, _CLEARING_KERNEL)
        return _call(driver.cuModuleGetFunction, module, b"keep_bits")


@functools.cache
def open_device(ordinal: int) -> CudaDevice:
    _initialise()
    count = _call(driver.cuDeviceGetCount)
    if ordinal >= count:
        raise BackendError(f"there is no device cuda:{ordinal}; the driver reports {count}")
    return CudaDevice(ordinal)


def current_ordinal() -> int:
    _initialise()
    has_context = int(_call(driver.cuCtxGetCurrent)) != 0
    return int(_call(driver.cuCtxGetDevice)) if has_context else 0


def _initialise() -> None:
    try:
        (status,) = driver.cuInit(0)
    except RuntimeError as error:
        raise BackendError(
            "CUDA is unavailable: no NVIDIA driver (libcuda.so.1) was found"
        ) from error
    if status != _SUCCESS:
        raise BackendError(f"CUDA is unavailable: the NVIDIA driver reports {status.name}")


def _call(function: Any, *arguments: object) -> Any:
    result = function(*arguments)
    if result[0] != _SUCCESS:
        raise BackendError(f"{function.__name__} failed with {result[0].name}")
    return result[-1]
