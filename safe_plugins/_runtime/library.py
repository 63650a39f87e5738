"""Opens the native libraries, each when it is first needed."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import _cffi_backend

from safe_plugins.errors import BackendError

if TYPE_CHECKING:
    import cffi

CData: TypeAlias = Any  # cffi's pointers, structs and libraries get their members at run time

DIRECTORY = Path(__file__).parent.parent / "lib"
CORE = "libsafe_plugins.so"
THREADS = "libsafe_plugins_threads.so"
CUDA = "libsafe_plugins_cuda.so"
TENSORRT_SONAME = "libsafe_plugins_tensorrt.so.0"
_HEADERS = ("safe_plugins.h", "safe_plugins_threads.h")

# Types from two parses do not mix, so threads that race to parse must agree on one.
_parsed: dict[str, cffi.FFI] = {}


def ffi() -> cffi.FFI:
    """The C interface, as its headers declare it."""
    if "ffi" not in _parsed:
        import cffi

        interface = cffi.FFI()
        for header in _HEADERS:
            text = _path(header).read_text()
            interface.cdef(re.sub(r"(?ms)^#ifdef __cplusplus.*?^#endif|^#[^\n]*", "", text))
        _parsed.setdefault("ffi", interface)
    return _parsed["ffi"]


# These two use the C functions beneath `FFI.cast` and `FFI.from_buffer`. They run in each call, and
# the Python wrappers would double their cost.


@functools.cache
def pointer_cast() -> Callable[[int], CData]:
    return functools.partial(_cffi_backend.cast, ffi().typeof("void*"))


@functools.cache
def buffer_address() -> Callable[[Any], int]:
    cast, from_buffer = _cffi_backend.cast, _cffi_backend.from_buffer
    pointer, address = ffi().typeof("void*"), ffi().typeof("uintptr_t")
    return lambda buffer: int(cast(address, from_buffer(pointer, buffer)))


@functools.cache
def open_library(name: str) -> CData:
    path = _path(name)
    try:
        # Pool threads and plugins point into the libraries until the process ends.
        return ffi().dlopen(str(path), os.RTLD_NOW | os.RTLD_NODELETE)
    except OSError as error:
        fix = "; install that version of the CUDA runtime" if "libcudart" in str(error) else ""
        raise BackendError(f"{error}{fix}") from error


def _path(name: str) -> Path:
    path = DIRECTORY / name
    if not path.is_file():
        fix = "build again with nvcc on the PATH" if name == CUDA else "run `make native`"
        raise BackendError(f"this installation has no {name} in {DIRECTORY}; {fix}")
    return path
