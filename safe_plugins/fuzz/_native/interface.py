"""The C interface with no checker in front of it, so that any call can be put to it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from checkers import AttributeValue, Call, DType, Tensor, Weights
from safe_plugins._runtime.interface import c_tensors, descriptor, text
from safe_plugins._runtime.library import CORE, CData, ffi, open_library


def core() -> CData:
    return open_library(CORE)


class RawPlugin:
    """Memory for one plugin. Its methods return the C interface's status."""

    def __init__(self) -> None:
        self.memory: CData = ffi().new("uint64_t[]", core().SP_PLUGIN_BYTES // 8)
        self.handle = ffi().cast("sp_plugin*", self.memory)
        self.refusal = ""
        self._report = ffi().callback("void(void*, sp_status, const char*)", self._keep)
        self._recorder = ffi().new("sp_recorder*", {"report": self._report})

    def _keep(self, context: CData, status: int, message: CData) -> None:
        self.refusal = text(message)

    def create(self, call: Call) -> int:
        fields = [_field(name, value) for name, value in call.attributes.items()]
        identity, size = (call.plugin.encode(), call.version.encode()), core().SP_PLUGIN_BYTES
        arguments = *identity, fields, len(fields), self._recorder
        return int(core().sp_create(self.handle, size, *arguments))

    def configure(self, inputs: Sequence[Tensor], backend: CData = None, threads: int = 1) -> int:
        tensors = c_tensors(inputs)
        backend = backend or core().sp_cpu_backend(0)
        return int(core().sp_configure(self.handle, tensors, len(tensors), backend, threads))

    def outputs(self) -> tuple[Tensor, ...]:
        """Empty unless it is configured."""
        count: CData = ffi().new("int32_t*")
        tensor: CData = ffi().new("sp_tensor*")
        core().sp_output_count(self.handle, count)
        return tuple(
            descriptor(tensor)
            for index in range(count[0])
            if not core().sp_output_tensor(self.handle, index, tensor)
        )

    def workspace_size(self) -> int:
        size: CData = ffi().new("size_t*")
        core().sp_workspace_size(self.handle, size)
        return int(size[0])

    def serialize(self) -> tuple[int, bytes]:
        size: CData = ffi().new("size_t*")
        core().sp_serialize(self.handle, ffi().NULL, 0, size)
        state = ffi().new("char[]", size[0])
        status = core().sp_serialize(self.handle, state, size[0], size)
        return int(status), bytes(ffi().buffer(state))

    def restore(self, state: bytes) -> int:
        size = core().SP_PLUGIN_BYTES
        return int(core().sp_restore(self.handle, size, state, len(state), self._recorder))


def _field(name: str, value: AttributeValue) -> tuple[CData, CData, int, int]:
    """An sp_field, typed as TensorRT's parser types it. The tuple keeps its memory alive."""
    c_name = ffi().new("char[]", name.encode())
    if isinstance(value, Weights):
        return c_name, ffi().NULL, value.dtype.code, math.prod(value.shape)
    data = np.atleast_1d(np.array(value))
    dtype = {"f": DType.FLOAT32, "i": DType.INT32}.get(data.dtype.kind, DType.UINT8)
    if dtype is DType.UINT8:
        data = np.frombuffer(str(value).encode(), np.uint8)
    with np.errstate(over="ignore"):
        return (
            c_name,
            ffi().new("char[]", data.astype(dtype.value).tobytes()),
            dtype.code,
            data.size,
        )
