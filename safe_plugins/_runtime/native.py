"""A plugin behind the C interface, made from a call that the checker has accepted."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from checkers import AttributeValue, DType, Format, Tensor, Weights
from safe_plugins._runtime.library import CORE, CUDA, CData, ffi, open_library
from safe_plugins.errors import BackendError, refusal

NAMESPACE = "safe_plugins"  # in TensorRT's registry, and as a domain of ONNX

_DTYPES = {
    dtype.code: dtype
    for dtype in (DType.FLOAT32, DType.FLOAT16, DType.INT8, DType.INT32, DType.INT64)
}
_FORMATS = {format.code: format for format in Format}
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

        declared = dict(_declared_fields(name, version))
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
        tensors = [
            ((len(tensor.shape), tensor.extents), tensor.dtype.code, tensor.format.code)
            for tensor in inputs
        ]
        self._require(
            self._core.sp_configure(self.handle, tensors, len(tensors), _backend(backend), threads)
        )

    def outputs(self) -> tuple[Tensor, ...]:
        count, tensor = ffi().new("int32_t*"), ffi().new("sp_tensor*")
        self._require(self._core.sp_output_count(self.handle, count))
        outputs = []
        for index in range(count[0]):
            self._require(self._core.sp_output_tensor(self.handle, index, tensor))
            outputs.append(_descriptor(tensor))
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
    return tuple(_cpu_backends())


@functools.cache
def _cpu_backends() -> Mapping[str, CData]:
    core, name = open_library(CORE), ffi().new("const char**")
    found = {}
    for backend in itertools.takewhile(bool, map(core.sp_cpu_backend, itertools.count())):
        core.sp_describe_backend(backend, name, ffi().NULL)
        found[_text(name[0])] = backend
    return found


def _backend(name: str) -> CData:
    return open_library(CUDA).sp_cuda_backend() if name == "cuda" else _cpu_backends()[name]


def choose_backend(name: str | None, available: Sequence[str]) -> str:
    if name is not None and name not in available:
        raise refusal(f"backend is {name!r}, but this device runs only {', '.join(available)}")
    return name or available[0]


def _declared_fields(name: str, version: str) -> Iterator[tuple[str, DType]]:
    describe, info = open_library(CORE).sp_describe_field, _new("sp_field_info*")
    for index in itertools.count():
        if describe(name.encode(), version.encode(), index, info):
            return
        yield _text(info.name), _DTYPES[info.type]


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


def _descriptor(tensor: CData) -> Tensor:
    extents = tuple(tensor.shape.extents[0 : tensor.shape.rank])
    return Tensor(_DTYPES[tensor.type], extents, _FORMATS[tensor.format])


_recorders: dict[str, tuple[CData, CData]] = {}


def _recorder() -> CData:
    """One recorder serves every plugin, so it is never dropped, even when threads race here."""
    if not _recorders:
        report = ffi().callback("void(void*, sp_status, const char*)", _report)
        _recorders.setdefault("shared", (_new("sp_recorder*", {"report": report}), report))
    return _recorders["shared"][0]


def _report(context: CData, status: int, message: CData) -> None:
    _last_report.message = _text(message)


def _new(ctype: str, value: object = None) -> CData:
    return ffi().new(ctype, value)


def _text(pointer: CData) -> str:
    return bytes(ffi().buffer(pointer, len(ffi().string(pointer)))).decode()
