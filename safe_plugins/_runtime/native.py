"""A plugin behind the C interface, made from a call that the checker has accepted."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence

import numpy as np

from checkers import AttributeValue, DType, Tensor, Weights
from safe_plugins._runtime.interface import (
    c_tensors,
    cpu_backends,
    declared_fields,
    descriptor,
    text,
)
from safe_plugins._runtime.library import CORE, CUDA, CData, ffi, open_library
from safe_plugins.errors import BackendError, refusal

NAMESPACE = "safe_plugins"  # in TensorRT's registry, and as a domain of ONNX

_last_report = threading.local()


class BufferRefusal(BackendError):
    """The C interface refused a pointer: it is null, misaligned, short or overlapping."""


class NativePlugin:
    """Created from fields, then configured, then enqueued any number of times."""

    def __init__(self, name: str, version: str, attributes: Mapping[str, AttributeValue]) -> None:
        self._core = core = open_library(CORE)
        self._enqueue = core.sp_enqueue
        self._memory = ffi().new("uint64_t[]", core.SP_PLUGIN_BYTES // 8)
        self.handle = ffi().cast("sp_plugin*", self._memory)

        declared = declared_fields(name, version)
        self.weight_names = tuple(
            field for field in declared if isinstance(attributes.get(field), Weights)
        )
        """The weights, in the order in which a launch binds them."""
        held: list[object] = []
        fields = [
            _field(field, value, declared.get(field), held) for field, value in attributes.items()
        ]
        identity = name.encode(), version.encode()
        self._require(
            core.sp_create(
                self.handle, core.SP_PLUGIN_BYTES, *identity, fields, len(fields), _recorder()
            )
        )

    def configure(self, inputs: Sequence[Tensor], backend: str, threads: int) -> None:
        tensors = c_tensors(inputs)
        self._require(
            self._core.sp_configure(self.handle, tensors, len(tensors), _backend(backend), threads)
        )

    def outputs(self) -> tuple[Tensor, ...]:
        count, tensor = ffi().new("int32_t*"), ffi().new("sp_tensor*")
        self._require(self._core.sp_output_count(self.handle, count))
        outputs = []
        for index in range(count[0]):
            self._require(self._core.sp_output_tensor(self.handle, index, tensor))
            outputs.append(descriptor(tensor))
        return tuple(outputs)

    def workspace_size(self) -> int:
        size = ffi().new("size_t*")
        self._require(self._core.sp_workspace_size(self.handle, size))
        return int(size[0])

    def enqueue(self, launch: CData) -> None:
        status = self._enqueue(self.handle, launch)
        if status:
            if status == self._core.SP_BAD_ARGUMENT:
                raise BufferRefusal(_last_report.message)
            self._require(status)

    def _require(self, status: int) -> None:
        if status != self._core.SP_OK:
            reason = vars(_last_report).pop("message", "no reason was recorded")
            raise BackendError(f"the native plugin refused with status {status}: {reason}")


def backends() -> tuple[str, ...]:
    """The names of the CPU back ends that this processor can run, fastest first."""
    return tuple(cpu_backends())


def _backend(name: str) -> CData:
    return open_library(CUDA).sp_cuda_backend() if name == "cuda" else cpu_backends()[name]


def choose_backend(name: str | None, available: Sequence[str]) -> str:
    if name is not None and name not in available:
        raise refusal(f"backend is {name!r}, but this device runs only {', '.join(available)}")
    return name or available[0]


def _field(
    name: str, value: AttributeValue, dtype: DType | None, held: list[object]
) -> tuple[CData, CData, int, int]:
    """An sp_field. What it points at is appended to `held`."""
    c_name = ffi().new("char[]", name.encode())
    held.append(c_name)
    if isinstance(value, Weights):
        return c_name, ffi().NULL, value.dtype.code, int(np.prod(value.shape))
    if dtype is None:
        raise BackendError(f"the contract has a field {name!r}, but the native plugin has not")
    values = np.array(value, dtype.value, ndmin=1)
    held.append(values)
    return c_name, ffi().cast("void*", values.ctypes.data), dtype.code, values.size


_recorders: dict[str, tuple[CData, CData]] = {}


def _recorder() -> CData:
    """One recorder serves every plugin, so it is never dropped, even when threads race here."""
    if not _recorders:
        report = ffi().callback("void(void*, sp_status, const char*)", _report)
        _recorders.setdefault("shared", (ffi().new("sp_recorder*", {"report": report}), report))
    return _recorders["shared"][0]


def _report(context: CData, status: int, message: CData) -> None:
    _last_report.message = text(message)
