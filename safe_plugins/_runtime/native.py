"""The one binding of the C interface. It checks nothing itself, so any call can be put to it."""

from __future__ import annotations

import functools
import itertools
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from struct import Struct
from typing import TypeVar, cast

import numpy as np

from checkers import AttributeValue, Call, DType, Format, Tensor, Weights
from checkers.expressions import Operation
from checkers.tensors import TENSORRT_TYPES
from safe_plugins._runtime.library import CORE, CUDA, CData, ffi, open_library
from safe_plugins._runtime.project import TEXT_CODE, Project
from safe_plugins.errors import BackendError

T = TypeVar("T")

NAMESPACE = "safe_plugins"  # in TensorRT's registry, and as a domain of ONNX
FORMATS = {format.code: format for format in Format}

_opened_at: dict[Path, int] = {}
_last_report = threading.local()
_recorders: dict[str, tuple[CData, CData]] = {}


class NativeError(BackendError):
    """The C interface returned `status`, and gave its recorder `reason`."""

    def __init__(self, status: int, reason: str) -> None:
        self.status, self.reason = status, reason
        super().__init__(status, reason)

    def __str__(self) -> str:
        return f"the native plugin refused with status {self.status}: {self.reason}"


class Launch:
    """An sp_launch. `bind` takes the addresses of its inputs, then weights, then outputs."""

    def __init__(self, inputs: int, weights: int, outputs: int, workspace_size: int) -> None:
        count = inputs + weights + outputs
        pointers = ffi().new("void*[]", count)
        self.bind = functools.partial(Struct(f"{count}P").pack_into, ffi().buffer(pointers), 0)
        self.fault_word: CData = ffi().new("uint32_t*")
        self.struct: CData = ffi().new(
            "sp_launch*",
            {
                "inputs": pointers,
                "weights": pointers + inputs,
                "outputs": pointers + inputs + weights,
                "input_count": inputs,
                "weight_count": weights,
                "output_count": outputs,
                "workspace_bytes": workspace_size,
                "fault_word": self.fault_word,
            },
        )


class NativePlugin:
    """Memory for one plugin, blank until it is created or restored. A refusal is a NativeError.

    Here and below, the plugins are those of `project`, or by default this library's.
    """

    def __init__(self, project: Project | None = None) -> None:
        self._project, self._core = project, _core(project)
        self._enqueue = self._core.sp_enqueue
        self._bytes = project.plugin_bytes if project else self._core.SP_PLUGIN_BYTES
        self.memory: CData = ffi().new("uint64_t[]", self._bytes // 8)
        self.handle = ffi().cast("sp_plugin*", self.memory)

    def create(self, call: Call) -> NativePlugin:
        """From the call's name, version and attributes."""
        declared = declared_fields(call.plugin, call.version, self._project)
        fields = [_field(name, of, declared.get(name)) for name, of in call.attributes.items()]
        identity = call.plugin.encode(), call.version.encode()
        self._call("sp_create", self._bytes, *identity, fields, len(fields), _recorder())
        return self

    def serialize(self) -> bytes:
        size: CData = ffi().new("size_t*")
        self._call("sp_serialize", ffi().NULL, 0, size)
        state = ffi().new("char[]", size[0])
        self._call("sp_serialize", state, size[0], size)
        return bytes(ffi().buffer(state))

    def restore(self, state: bytes) -> None:
        self._call("sp_restore", self._bytes, state, len(state), _recorder())

    # Queries that need no concrete shape. Types and formats are TensorRT's numbers.

    def output_count(self) -> int:
        return int(self._query("sp_output_count", "int32_t*"))

    def output_types(self, inputs: list[int]) -> list[int]:
        types: CData = ffi().new("sp_type[]", self.output_count())
        self._call("sp_output_types", inputs, len(inputs), types, len(types))
        return list(types)

    def supports(self, tensors: Sequence[tuple[int, int]], input_count: int) -> bool:
        """Whether the last type and format can follow those before it."""
        described = [{"type": dtype, "format": format} for dtype, format in tensors]
        described += [{}] * (input_count - len(described))
        position = len(tensors) - 1
        return bool(self._query("sp_supports_format", "int32_t*", position, described, input_count))

    def output_shapes(
        self,
        inputs: Sequence[Sequence[T]],
        constant: Callable[[int], T],
        combine: Callable[[Operation, T, T], T],
        field: Callable[[str, int, int], T] | None = None,
    ) -> list[list[T]]:
        """Replays the native shape rules on the caller's expressions.

        `field` makes an element of a field from its name, index and value. By default, a constant.
        """
        expressions: list[T] = []
        failures: list[BaseException] = []
        members = dict(ffi().typeof("sp_shape_builder").fields or ())

        def handle(expression: T) -> int:
            expressions.append(expression)
            return len(expressions) - 1

        def callback(member: str, make: Callable[..., T]) -> CData:
            # An exception cannot cross the native code, so it waits here.
            return ffi().callback(
                members[member].type,
                lambda context, *arguments: handle(make(*arguments)),
                onerror=lambda kind, error, trace: failures.append(error),
            )

        makers: dict[str, Callable[..., T]] = {
            "constant": constant,
            "field": lambda name, index, value: (
                field(_text(name), index, value) if field else constant(value)
            ),
            "operation": lambda code, left, right: combine(
                Operation(code), expressions[left], expressions[right]
            ),
        }
        callbacks = {member: callback(member, make) for member, make in makers.items()}
        builder = ffi().new("sp_shape_builder*", callbacks)
        shapes = [(len(shape), list(map(handle, shape))) for shape in inputs]
        outputs: CData = ffi().new("sp_shape[]", self.output_count())
        self._call("sp_output_shapes", builder, shapes, len(shapes), outputs, len(outputs))
        if failures:
            raise failures[0]
        return [[expressions[index] for index in out.extents[0 : out.rank]] for out in outputs]

    # Running.

    def configure(
        self, inputs: Sequence[Tensor], backend: str | None = None, threads: int = 1
    ) -> NativePlugin:
        """`backend` is "cuda", or one of `backends()`: by default, the fastest."""
        tensors = [((len(of.shape), of.extents), of.dtype.code, of.format.code) for of in inputs]
        self._call("sp_configure", tensors, len(tensors), self._backend(backend), threads)
        return self

    def tactics(self, backend: str | None = None) -> tuple[int, ...]:
        count = self._query("sp_tactic_count", "int32_t*", self._backend(backend))
        return tuple(range(1, count + 1))

    def set_tactic(self, tactic: int) -> None:
        self._call("sp_set_tactic", tactic)

    def outputs(self) -> tuple[Tensor, ...]:
        indices = range(self.output_count())
        return tuple(_tensor(self._query("sp_output_tensor", "sp_tensor*", at)) for at in indices)

    def workspace_size(self) -> int:
        return int(self._query("sp_workspace_size", "size_t*"))

    def enqueue(self, launch: CData) -> None:
        if status := self._enqueue(self.handle, launch):
            raise _error(status)

    def _backend(self, name: str | None) -> CData:
        if name == "cuda":
            return cuda_library(self._project).sp_cuda_backend()
        on_cpu = cpu_backends(self._project)
        return on_cpu[name or next(iter(on_cpu))]

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._core, function)(self.handle, *arguments):
            raise _error(status)

    def _query(self, function: str, result_type: str, *arguments: object) -> CData:
        """Calls a function whose last argument receives its result."""
        result: CData = ffi().new(result_type)
        self._call(function, *arguments, result)
        return result[0]


def backends() -> tuple[str, ...]:
    """The names of the CPU back ends that this processor can run, fastest first."""
    return tuple(cpu_backends(None))


def cuda_library(project: Project | None) -> CData:
    if project is None:
        return open_library(CUDA)
    if project.cuda_library is None:
        raise BackendError(f"{project.folder} has no CUDA library; build it where there is nvcc")
    return _project_library(project.cuda_library)


def _core(project: Project | None) -> CData:
    return _project_library(project.cpu_library) if project else open_library(CORE)


def _project_library(path: Path) -> CData:
    """A process cannot unload a library, so it must not take an old one for its successor."""
    modified = path.stat().st_mtime_ns
    if _opened_at.setdefault(path, modified) != modified:
        raise BackendError(f"{path} was rebuilt after this process loaded it; restart Python")
    return open_library(str(path))


@functools.cache
def declared_fields(name: str, version: str, project: Project | None = None) -> Mapping[str, str]:
    """Each field's type, which is a DType or "char"."""
    describe = _core(project).sp_describe_field
    info: CData = ffi().new("sp_field_info*")
    fields: dict[str, str] = {}
    while not describe(name.encode(), version.encode(), len(fields), info):
        fields[_text(info.name)] = "char" if info.type == TEXT_CODE else TENSORRT_TYPES[info.type]
    return fields


def weight_names(call: Call, project: Project | None = None) -> tuple[str, ...]:
    """The call's weights, in the order in which a launch binds them."""
    declared = declared_fields(call.plugin, call.version, project)
    return tuple(name for name in declared if isinstance(call.attributes.get(name), Weights))


@functools.cache
def cpu_backends(project: Project | None) -> Mapping[str, CData]:
    core, name = _core(project), ffi().new("const char**")
    found = {}
    for backend in itertools.takewhile(bool, map(core.sp_cpu_backend, itertools.count())):
        core.sp_describe_backend(backend, name, ffi().NULL)
        found[_text(name[0])] = backend
    return found


def encode_field(value: AttributeValue, declared: str | None) -> tuple[bytes, int, int]:
    """The data, type and length of an sp_field. TensorRT's parser too types one by its value."""
    if isinstance(value, Weights):
        return b"", value.dtype.code, math.prod(value.shape)
    data = np.array(value, ndmin=1)
    if data.dtype.kind not in "fi":
        text = str(value).encode()
        return text, TEXT_CODE, len(text)
    dtype = DType.FLOAT32 if data.dtype.kind == "f" else DType.INT32
    is_wide = dtype is DType.INT32 and declared == DType.INT64
    if isinstance(declared, DType) and (is_wide or not data.size):
        dtype = declared
    with np.errstate(over="ignore"):
        return data.astype(dtype.value).tobytes(), dtype.code, data.size


def _field(name: str, value: AttributeValue, declared: str | None) -> tuple[CData, ...]:
    """The tuple keeps the sp_field's memory."""
    data, *description = encode_field(value, declared)
    pointer = ffi().new("char[]", data) if data else ffi().NULL
    return ffi().new("char[]", name.encode()), pointer, *description


def _tensor(tensor: CData) -> Tensor:
    extents = tuple(tensor.shape.extents[0 : tensor.shape.rank])
    return Tensor(TENSORRT_TYPES[tensor.type], extents, FORMATS[tensor.format])


def _text(pointer: CData) -> str:
    return cast(bytes, ffi().string(pointer)).decode(errors="replace")


def _recorder() -> CData:
    """One recorder serves every plugin, so it is never dropped, even when threads race here."""
    if not _recorders:
        report = ffi().callback("void(void*, sp_status, const char*)", _report)
        _recorders.setdefault("shared", (ffi().new("sp_recorder*", {"report": report}), report))
    return _recorders["shared"][0]


def _report(context: CData, status: int, message: CData) -> None:
    _last_report.message = _text(message)


def _error(status: int) -> NativeError:
    return NativeError(status, vars(_last_report).pop("message", "no reason was recorded"))
