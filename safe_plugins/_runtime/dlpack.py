"""Borrows an array through DLPack. NumPy's own reader lacks bfloat16, devices and flags."""

from __future__ import annotations

import ctypes
import math
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401 - gives NumPy the type "bfloat16"
import numpy as np
from numpy.typing import NDArray

from checkers import Code
from safe_plugins._runtime.layouts import Layout
from safe_plugins.errors import ConsistencyError, refusal

CPU = (1, 0)
UNORDERED = -1  # the stream that asks the producer for no synchronisation
ERRORS = (BufferError, RuntimeError, TypeError, ValueError)  # of producers and of consumers

_VERSION = (1, 0)
_HOST_DEVICES = (1, 3, 11)  # kDLCPU, and the pinned memory of CUDA and ROCm
_CUDA_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged
_READ_ONLY, _IS_COPIED = 1, 2
_TYPES = {
    (code, bits, 1): f"{kind}{bits}"
    for code, kind, sizes in [
        (0, "int", (8, 16, 32, 64)),
        (1, "uint", (8, 16, 32, 64)),
        (2, "float", (16, 32, 64)),
        (4, "bfloat", (16,)),
    ]
    for bits in sizes
} | {(6, 8, 1): "bool"}


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _DLManagedTensorVersioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _DLTensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Borrowed(NamedTuple):
    """Memory on any device. To NumPy it is an array of opaque elements."""

    address: int
    layout: Layout
    is_writable: bool
    capsule: object = None  # left unconsumed, so that dropping it releases the memory

    @property
    def __array_interface__(self) -> dict[str, object]:
        return {
            "version": 3,
            "data": (self.address or 1, not self.is_writable),  # only an empty array has none
            "shape": self.layout.shape,
            "strides": self.layout.strides,
            "typestr": f"|V{self.layout.itemsize}",
        }


def is_on_cuda(name: str, array: Any) -> bool:
    if not hasattr(array, "__dlpack__") or not hasattr(array, "__dlpack_device__"):
        raise refusal(
            f"{name} must be an array of NumPy or of a library that speaks DLPack, "
            f"not {type(array).__name__}",
            Code.INPUT_TYPE,
        )
    try:
        return array.__dlpack_device__()[0] in _CUDA_DEVICES
    except ERRORS as error:
        raise not_shared(name, error) from error


def borrow(name: str, array: Any, stream: int | None = None, **options: object) -> Borrowed:
    """`options` are those that DLPack 1.0 added to `__dlpack__`. An older producer gets none."""
    ordering = {} if stream is None else {"stream": stream}
    try:
        try:
            capsule = array.__dlpack__(max_version=_VERSION, **ordering, **options)
        except TypeError:
            capsule = array.__dlpack__(**ordering)
        return _read(capsule)
    except ERRORS as error:
        raise not_shared(name, error) from error


def host_view(name: str, array: Any, **options: Any) -> NDArray[np.generic]:
    borrowed = borrow(name, array, **options)
    if borrowed.layout.device != "cpu":
        raise not_shared(name, f"it stays on {borrowed.layout.device}")
    return np.asarray(borrowed).view(borrowed.layout.dtype)


def not_shared(name: str, reason: object) -> ConsistencyError:
    return refusal(f"{name} cannot be shared by DLPack: {reason}", Code.INPUT_TYPE)


def _read(capsule: object) -> Borrowed:
    if _capsule_name(capsule) == b"dltensor":
        # It has no flags, and a producer must refuse to put a read-only array in it.
        tensor, flags = _DLTensor.from_address(_capsule_pointer(capsule, b"dltensor")), 0
    else:
        address = _capsule_pointer(capsule, b"dltensor_versioned")
        managed = _DLManagedTensorVersioned.from_address(address)
        if managed.major != _VERSION[0]:
            raise BufferError(f"it has version {managed.major}, and {_VERSION[0]} is needed")
        tensor, flags = managed.tensor, managed.flags
    kind, device_type = (tensor.code, tensor.bits, tensor.lanes), tensor.device_type
    if kind not in _TYPES:
        raise BufferError(f"its type, with (code, bits, lanes) = {kind}, is not a tensor type")
    if device_type not in _HOST_DEVICES + _CUDA_DEVICES:
        raise BufferError(f"its device, of type {device_type}, is neither the host nor CUDA")
    shape, size = tuple(tensor.shape[: tensor.ndim]), tensor.bits // 8
    if tensor.strides:
        steps = tensor.strides[: tensor.ndim]
    else:
        steps = [math.prod(shape[axis + 1 :]) for axis in range(tensor.ndim)]
    strides = tuple([step * size for step in steps])
    device = "cpu" if device_type in _HOST_DEVICES else f"cuda:{tensor.device_id}"
    copy_reason = "exported as a copy" if flags & _IS_COPIED else ""
    layout = Layout(_TYPES[kind], shape, strides, size, device, copy_reason)
    is_writable = not flags & (_READ_ONLY | _IS_COPIED)  # what is written to a copy is lost
    return Borrowed(tensor.data + tensor.byte_offset, layout, is_writable, capsule)
