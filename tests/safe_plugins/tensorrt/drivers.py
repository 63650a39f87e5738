"""Calls each adapter as TensorRT does at run time, which TensorRT itself cannot without a GPU.

Both drivers have the same methods. `tensors` are the inputs and then the outputs, `corners` are
such lists at the minimum, optimum and maximum, and fields are arrays by name. A refusal is an
`Error`. Any object serves as the `resources` of an execution context.
"""

import functools

import cffi
import numpy as np

from checkers import builtin_specs
from safe_plugins import Error, Fault
from safe_plugins.tensorrt import take_faults
from tests.conftest import ROOT
from tests.safe_plugins.tensorrt import support
from tests.safe_plugins.tensorrt.compiling import (
    HERE,
    compiled,
    header_options,
    simulated_cuda_path,
)

_FIELD_TYPES = {"float16": 0, "float32": 1, "int32": 5, "bfloat16": 9}


def _field_dtype(kind):
    (name,) = (name for name, code in _FIELD_TYPES.items() if code == kind)
    return np.dtype(name)


class PythonDriver:
    def __init__(self, plugin):
        self.plugin, self.trt = plugin, support.tensorrt()

    @classmethod
    def create(cls, name, version, fields, *, is_stored, device="cpu"):
        trt = support.tensorrt()
        from safe_plugins.tensorrt.adapter import Creator
        from safe_plugins.tensorrt.fields import Collection

        creator = Creator(builtin_specs().find(name, version), device)
        phase = trt.TensorRTPhase.RUNTIME if is_stored else trt.TensorRTPhase.BUILD
        given = Collection(fields)
        return cls(creator.create_plugin("layer", trt.PluginFieldCollection_(given.fields), phase))

    def _descriptor(self, tensor):
        descriptor = self.trt.PluginTensorDesc()
        descriptor.dims, descriptor.type = tensor.shape, self.trt.DataType(tensor.dtype.code)
        descriptor.format = self.trt.TensorFormat(tensor.format.code)
        return descriptor

    def _split(self, items):
        return items[: -self.plugin.num_outputs], items[-self.plugin.num_outputs :]

    def _sides(self, tensors):
        return self._split(list(map(self._descriptor, tensors)))

    def _ranges(self, corners):
        ranges = []
        for tensors in zip(*corners, strict=True):
            ranges.append(one := self.trt.DynamicPluginTensorDesc())
            one.desc = self._descriptor(tensors[0])
            one.min, one.opt, one.max = (tensor.shape for tensor in tensors)
        return self._split(ranges)

    def clone(self):
        return PythonDriver(self.plugin.clone())

    def destroy(self):
        self.plugin.destroy()

    def configure(self, corners):
        self.plugin.configure_plugin(*self._ranges(corners))

    def workspace_size(self, corners):
        return self.plugin.get_workspace_size(*self._ranges(corners))

    def stored(self):
        fields = {}
        for field in self.plugin.get_fields_to_serialize():
            kind, field.type = field.type, self.trt.PluginFieldType.INT8
            dtype, count = _field_dtype(int(kind)), field.size
            field.size = count * dtype.itemsize
            fields[field.name] = np.array(field.data).view(dtype)
            field.type, field.size = kind, count
        return fields

    def attach(self, resources):
        return PythonDriver(self.plugin.attach_to_context(resources))

    def set_tactic(self, tactic):
        self.plugin.set_tactic(tactic)

    def change_shapes(self, tensors):
        self.plugin.on_shape_change(*self._sides(tensors))

    def enqueue(self, tensors, buffers, workspace):
        self.plugin.enqueue(*self._sides(tensors), *self._split(buffers), workspace, 0)

    def take_faults(self, device="cpu"):
        return take_faults(device)


ffi = cffi.FFI()
ffi.cdef("""
    typedef struct { const char* name; const void* data; int32_t type, length; } Field;
    typedef struct { int32_t count; const Field* fields; } Fields;
    typedef struct { int32_t rank; int64_t extents[8]; } Dims;
    typedef struct { Dims dims; int32_t type, format; float scale; } Descriptor;
    typedef struct { Descriptor desc; Dims min, max, opt; } Range;
    void* create(const char*, const char*, const Field*, int32_t, int32_t);
    void* clone_plugin(void*);
    void destroy(void*);
    int32_t configure(void*, const Range*, int32_t);
    size_t workspace_size(void*, const Range*, int32_t);
    const Fields* stored(void*);
    void* attach(void*, void*);
    int32_t set_tactic(void*, int32_t);
    int32_t change_shapes(void*, const Descriptor*, int32_t);
    int32_t enqueue(void*, const Descriptor*, int32_t, void* const*, void*);
    void sp_tensorrt_set_fault_owner(const void*);
    int32_t sp_tensorrt_take_owner_faults(const void*, void*, uint32_t*);
    int32_t sp_tensorrt_take_faults(uint32_t*);
""")


@functools.cache
def host_adapter():
    """native/tensorrt as it is in the tree, on the CPU kernels and the simulated driver."""
    sources = [path for path in ROOT.glob("native/tensorrt/*.cpp") if path.name != "platform.cpp"]
    sources += [HERE / "host_platform.cpp", HERE / "driver.cpp"]
    options = (
        *header_options(),
        "-Wno-subobject-linkage",
        f'-DSIMULATED_CUDA="{simulated_cuda_path()}"',
    )
    return ffi.dlopen(str(compiled("host_adapter.so", sources, *options)))


def _dims(tensor):
    return len(tensor.shape), tensor.shape


def _descriptor(tensor):
    return _dims(tensor), tensor.dtype.code, tensor.format.code


def _ranges(corners):
    ranges = [
        (_descriptor(low), _dims(low), _dims(high), _dims(usual))
        for low, usual, high in zip(*corners, strict=True)
    ]
    return ranges, len(ranges)


def _require(status):
    if status:
        raise Error(f"status {status}")


class NativeDriver:
    library = staticmethod(host_adapter)

    def __init__(self, plugin):
        _require(plugin == ffi.NULL)
        self.plugin, self.c = plugin, self.library()

    @classmethod
    def create(cls, name, version, fields, *, is_stored):
        held = [(ffi.new("char[]", key.encode()), data.copy()) for key, data in fields.items()]
        given = [
            (key, ffi.cast("void*", data.ctypes.data), _FIELD_TYPES[data.dtype.name], data.size)
            for key, data in held
        ]
        identity = name.encode(), version.encode()
        plugin = cls.library().create(*identity, given, len(given), is_stored)
        for key, data in held:  # they were only lent
            key[0] = b"?"
            data.fill(77)
        return cls(plugin)

    def clone(self):
        return type(self)(self.c.clone_plugin(self.plugin))

    def destroy(self):
        self.c.destroy(self.plugin)

    def configure(self, corners):
        _require(self.c.configure(self.plugin, *_ranges(corners)))

    def workspace_size(self, corners):
        return self.c.workspace_size(self.plugin, *_ranges(corners))

    def stored(self):
        collection, fields = self.c.stored(self.plugin), {}
        for field in collection.fields[0 : collection.count]:
            dtype = _field_dtype(field.type)
            data = bytes(ffi.buffer(field.data, field.length * dtype.itemsize))
            fields[ffi.string(field.name).decode()] = np.frombuffer(data, dtype).copy()
        return fields

    def attach(self, resources):
        return type(self)(self.c.attach(self.plugin, ffi.cast("void*", id(resources))))

    def set_tactic(self, tactic):
        _require(self.c.set_tactic(self.plugin, tactic))

    def change_shapes(self, tensors):
        _require(self.c.change_shapes(self.plugin, [*map(_descriptor, tensors)], len(tensors)))

    def enqueue(self, tensors, buffers, workspace):
        *pointers, scratch = (ffi.cast("void*", address) for address in (*buffers, workspace))
        descriptors = list(map(_descriptor, tensors))
        _require(self.c.enqueue(self.plugin, descriptors, len(tensors), pointers, scratch))

    def take_faults(self, device="cpu"):
        faults = ffi.new("uint32_t*")
        _require(self.c.sp_tensorrt_take_faults(faults))
        return Fault(faults[0])


DRIVERS = {"python": PythonDriver, "c++": NativeDriver}
