"""The C interface as a C caller sees it, with none of the loader's checks in between."""

import numpy as np

from checkers.expressions import Operation, apply, symbol
from safe_plugins._runtime import library

ffi = library.ffi()
c = library.open_library(library.CORE)

NORM = b"CustomSkipLayerNormPluginDynamic"
POOL = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [0, 0]}
_TYPES = {
    name: getattr(c, f"SP_{name.upper()}") for name in ("float32", "float16", "bfloat16", "int32")
}


def tensor(*shape, type=c.SP_FLOAT32, format=c.SP_LINEAR):
    return {"shape": {"rank": len(shape), "extents": shape}, "type": type, "format": format}


def address(array, offset=0):
    return ffi.cast("char*", array.ctypes.data + offset)


def moved(pointer, offset):
    return ffi.cast("void*", ffi.cast("char*", pointer) + offset)


class Plugin:
    """Memory for a plugin, and a recorder that keeps what it is told."""

    def __init__(self):
        self.memory = np.full(c.SP_PLUGIN_BYTES, 0xA5, np.uint8)
        self.handle = ffi.cast("sp_plugin*", address(self.memory))
        self.reports = []
        self._report = ffi.callback("void(void*, sp_status, const char*)", self._keep)
        self.recorder = ffi.new("sp_recorder*", {"report": self._report})

    def _keep(self, context, status, message):
        self.reports.append((status, ffi.string(message).decode(errors="replace")))

    def create(self, name=b"MaxPoolPlugin", version=b"1", values=POOL):
        pairs = values.items() if isinstance(values, dict) else values
        held = [(ffi.new("char[]", key.encode()), _narrowed(value)) for key, value in pairs]
        fields = [(key, address(data), _TYPES[data.dtype.name], data.size) for key, data in held]
        size = self.memory.size
        return c.sp_create(self.handle, size, name, version, fields, len(fields), self.recorder)

    def configure(self, *tensors, threads=1):
        return c.sp_configure(self.handle, tensors, len(tensors), c.sp_cpu_backend(0), threads)

    def serialize(self):
        size = ffi.new("size_t*")
        assert c.sp_serialize(self.handle, ffi.NULL, 0, size) == c.SP_OK
        state = ffi.new("char[]", size[0])
        assert c.sp_serialize(self.handle, state, size[0], size) == c.SP_OK
        return bytes(ffi.buffer(state))

    def restore(self, state):
        return c.sp_restore(self.handle, self.memory.size, state, len(state), self.recorder)

    def launch(self, inputs, output, weights=()):
        size = ffi.new("size_t*")
        c.sp_workspace_size(self.handle, size)
        return Launch(inputs, weights, output, size[0])

    def enqueue(self, launch):
        return c.sp_enqueue(self.handle, launch.struct)

    def assert_refused(self, status, expected, words):
        """The status is the expected one, and the recorder was told why."""
        assert (status, self.reports[-1][0]) == (expected, expected)
        assert words in self.reports[-1][1]


class Launch:
    def __init__(self, inputs, weights, output, workspace_bytes):
        self.arrays = [*inputs, *weights, output]
        self.pointers = ffi.new("void*[]", list(map(address, self.arrays)))
        self.workspace = np.zeros(workspace_bytes + 2 * c.SP_WORKSPACE_ALIGNMENT, np.uint8)
        self.fault_word = ffi.new("uint32_t[2]")
        skipped = -self.workspace.ctypes.data % c.SP_WORKSPACE_ALIGNMENT
        members = {
            "inputs": self.pointers,
            "weights": self.pointers + len(inputs),
            "outputs": self.pointers + len(inputs) + len(weights),
            "input_count": len(inputs),
            "weight_count": len(weights),
            "output_count": 1,
            "workspace": address(self.workspace, skipped),
            "workspace_bytes": workspace_bytes,
            "fault_word": self.fault_word,
        }
        self.struct = ffi.new("sp_launch*", members)


class SymbolicBuilder:
    """Builds the checker's expressions. Element i of a field becomes the symbol `name_i`."""

    def __init__(self):
        self.fields = {}  # the value of each such symbol
        self._dims = []
        self._callbacks = (
            ffi.callback("int64_t(void*, int64_t)", lambda _, value: self._handle(value)),
            ffi.callback("int64_t(void*, const char*, int32_t, int64_t)", self._field),
            ffi.callback("int64_t(void*, sp_operation, int64_t, int64_t)", self._operation),
        )
        self.struct = ffi.new("sp_shape_builder*", (ffi.NULL, *self._callbacks))

    def shape(self, dims):
        handles = list(map(self._handle, dims))
        return len(handles), handles

    def dims_of(self, shape):
        return tuple(self._dims[handle] for handle in shape.extents[0 : shape.rank])

    def _handle(self, dim):
        self._dims.append(dim)
        return len(self._dims) - 1

    def _field(self, context, name, index, value):
        element = f"{ffi.string(name).decode()}_{index}"
        self.fields[element] = value
        return self._handle(symbol(element))

    def _operation(self, context, code, left, right):
        return self._handle(apply(Operation(code), self._dims[left], self._dims[right]))


def _narrowed(value):
    array = np.atleast_1d(value)
    return array.astype({"int64": "int32", "float64": "float32"}.get(array.dtype.name, array.dtype))
