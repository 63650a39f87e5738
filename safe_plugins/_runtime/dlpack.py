"""Reads where an array is, and how it is laid out, without copying it or touching its stream."""

from __future__ import annotations

import ctypes

from safe_plugins._runtime.arrays import (
    DLPACK_CUDA_DEVICES,
    NUMPY,
    Layout,
    Native,
    explaining_dlpack,
    is_on_cuda,
    library_of,
    to_numpy,
)
from safe_plugins.errors import refusal

_TYPE_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_UNORDERED = -1  # the stream that asks the producer for no synchronisation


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


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def locate(name: str, array: Native) -> tuple[int, Layout, bool]:
    """The address and layout of any library's array, and whether it may be written."""
    library = library_of(array)
    if not isinstance(array, library.array_type):
        if is_on_cuda(name, array):
            with explaining_dlpack(name):
                return *read_capsule(array.__dlpack__(stream=_UNORDERED)), True
        library, array = NUMPY, to_numpy(name, array)
    layout = library.layout(name, array)
    if layout.copy_reason:
        raise refusal(
            f"{name} is {layout.copy_reason}, and a loaded plugin never copies; pass a plain copy"
        )
    return library.address(array), layout, library.is_writable(array)


def read_capsule(capsule: object) -> tuple[int, Layout]:
    """The capsule is left unconsumed, so dropping it releases the producer's reference."""
    tensor = _DLTensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    shape, itemsize = tuple(tensor.shape[: tensor.ndim]), tensor.bits // 8
    if tensor.strides:
        strides = [stride * itemsize for stride in tensor.strides[: tensor.ndim]]
    else:
        strides = [itemsize] * tensor.ndim
        for axis in reversed(range(1, tensor.ndim)):
            strides[axis - 1] = strides[axis] * shape[axis]
    dtype = f"{_TYPE_KINDS.get(tensor.code, 'opaque')}{tensor.bits}"
    device = f"cuda:{tensor.device_id}" if tensor.device_type in DLPACK_CUDA_DEVICES else "cpu"
    return tensor.data + tensor.byte_offset, Layout(dtype, shape, tuple(strides), itemsize, device)
