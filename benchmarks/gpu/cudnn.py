"""cuDNN's max-pool, which PyTorch loads but does not use."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Mapping
from typing import Any

import torch

from benchmarks.timing import Call
from benchmarks.workloads import Tensor

_TYPES = {torch.float32: 0, torch.float16: 2, torch.int8: 3}
_MAX, _PROPAGATE_NAN = 0, 1


def max_pool(x: Tensor, y: Tensor, attributes: Mapping[str, Any]) -> Call:
    """It runs on PyTorch's current stream."""
    pooling, handle = _create("cudnnCreatePoolingDescriptor"), _handle()
    window = *attributes["kernel"], *attributes["padding"][:2], *attributes["stride"]
    _call("cudnnSetPooling2dDescriptor", pooling, _MAX, _PROPAGATE_NAN, *window)
    operands = *_operand(1, x), *_operand(0, y)

    def pool() -> Tensor:
        _call("cudnnSetStream", handle, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream))
        _call("cudnnPoolingForward", handle, pooling, *operands)
        return y

    return pool


def _operand(scale: float, tensor: Tensor) -> tuple[object, ...]:
    descriptor = _create("cudnnCreateTensorDescriptor")
    layout = *tensor.shape, *tensor.stride()
    _call("cudnnSetTensor4dDescriptorEx", descriptor, _TYPES[tensor.dtype], *layout)
    return ctypes.pointer(ctypes.c_float(scale)), descriptor, ctypes.c_void_p(tensor.data_ptr())


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(f"libcudnn.so.{torch.backends.cudnn.version() // 10_000}")


@functools.cache
def _handle() -> ctypes.c_void_p:
    return _create("cudnnCreate")


def _create(function: str) -> ctypes.c_void_p:
    made = ctypes.c_void_p()
    _call(function, ctypes.byref(made))
    return made


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_library(), function)(*arguments):
        raise RuntimeError(f"{function} returned {status}")
