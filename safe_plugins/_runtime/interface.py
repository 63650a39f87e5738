"""The C interface's values, in Python's terms."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import cast

from checkers import DType, Format, Tensor
from checkers.tensors import TENSORRT_TYPES
from safe_plugins._runtime.library import CORE, CData, ffi, open_library

FORMATS = {format.code: format for format in Format}


def text(pointer: CData) -> str:
    return cast(bytes, ffi().string(pointer)).decode(errors="replace")


def c_tensors(tensors: Sequence[Tensor]) -> list[CData]:
    """What cffi takes for an array of sp_tensor."""
    return [((len(of.shape), of.extents), of.dtype.code, of.format.code) for of in tensors]


def descriptor(tensor: CData) -> Tensor:
    extents = tuple(tensor.shape.extents[0 : tensor.shape.rank])
    return Tensor(TENSORRT_TYPES[tensor.type], extents, FORMATS[tensor.format])


@functools.cache
def declared_fields(name: str, version: str) -> Mapping[str, DType]:
    """In the order in which a launch binds weights."""
    describe = open_library(CORE).sp_describe_field
    info: CData = ffi().new("sp_field_info*")
    fields: dict[str, DType] = {}
    while not describe(name.encode(), version.encode(), len(fields), info):
        fields[text(info.name)] = TENSORRT_TYPES[info.type]
    return fields


@functools.cache
def cpu_backends() -> Mapping[str, CData]:
    """Those that this processor can run, by name, fastest first."""
    core, name = open_library(CORE), ffi().new("const char**")
    found = {}
    for backend in itertools.takewhile(bool, map(core.sp_cpu_backend, itertools.count())):
        core.sp_describe_backend(backend, name, ffi().NULL)
        found[text(name[0])] = backend
    return found
