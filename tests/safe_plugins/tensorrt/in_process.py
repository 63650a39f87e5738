"""Calls the C++ adapter on the test's own threads and CUDA contexts, which the host cannot."""

import functools
import os

import cffi

from safe_plugins import Error
from safe_plugins._host._fields import FIELD_TYPES

ffi = cffi.FFI()
ffi.cdef("""
    typedef struct { const char* name; const void* data; int32_t type, length; } Field;
    typedef struct { int32_t rank; int64_t extents[8]; } Dims;
    typedef struct { Dims dims; int32_t type, format; float scale; } Descriptor;
    void* create(const char*, const char*, const Field*, int32_t);
    void* attach(void*, void*);
    void destroy(void*);
    int32_t change_shapes(void*, const Descriptor*, int32_t);
    int32_t enqueue(void*, const Descriptor*, int32_t, void* const*, void*);
    void sp_tensorrt_set_fault_owner(const void*);
    int32_t sp_tensorrt_take_owner_faults(const void*, void*, uint32_t*);
""")


@functools.cache
def library():
    return ffi.dlopen(os.environ["ADAPTER_DRIVER"])


def _descriptors(tensors):
    described = [((len(of.shape), of.shape), of.dtype.code, of.format.code) for of in tensors]
    return described, len(described)


def _require(status):
    if status:
        raise Error(f"status {status}")


class InProcessDriver:
    """As drivers.PythonDriver, for a plugin with one output."""

    def __init__(self, plugin):
        _require(plugin == ffi.NULL)
        self.plugin = plugin

    @classmethod
    def create(cls, name, version, fields):
        names = [ffi.new("char[]", key.encode()) for key in fields]
        given = [
            (
                key,
                ffi.cast("void*", data.ctypes.data),
                FIELD_TYPES.index(data.dtype.name),
                data.size,
            )
            for key, data in zip(names, fields.values(), strict=True)
        ]
        return cls(library().create(name.encode(), version.encode(), given, len(given)))

    def attach(self, resources):
        return InProcessDriver(library().attach(self.plugin, ffi.cast("void*", id(resources))))

    def destroy(self):
        library().destroy(self.plugin)

    def change_shapes(self, tensors):
        _require(library().change_shapes(self.plugin, *_descriptors(tensors)))

    def enqueue(self, tensors, buffers, workspace):
        *pointers, scratch = (ffi.cast("void*", address) for address in (*buffers, workspace))
        _require(library().enqueue(self.plugin, *_descriptors(tensors), pointers, scratch))
