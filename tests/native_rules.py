"""Puts a checker's call to the native rules, whether or not the call is valid."""

import math

import numpy as np

from checkers import DType, Format, Tensor, Weights
from checkers.expressions import Operation, apply, symbol
from tests.native.interface import Plugin, address, c, ffi

FORMATS = {format.code: format for format in Format}


def create(call):
    """The plugin, or None if its fields are refused."""
    plugin, held, fields = Plugin(), [], []
    for name, value in call.attributes.items():
        held.append(c_name := ffi.new("char[]", name.encode()))
        if isinstance(value, Weights):
            fields.append((c_name, ffi.NULL, value.dtype.code, math.prod(value.shape)))
            continue
        data = np.atleast_1d(value)
        with np.errstate(over="ignore"):
            held.append(data := data.astype("float32" if data.dtype.kind == "f" else "int32"))
        fields.append((c_name, address(data), DType(data.dtype.name).code, data.size))
    identity = call.plugin.encode(), call.version.encode()
    size = plugin.memory.size
    status = c.sp_create(plugin.handle, size, *identity, fields, len(fields), plugin.recorder)
    return plugin if status == c.SP_OK else None


def outputs(call):
    """What the configured plugin gives, or None if it refuses the call."""
    tensors = [((len(of.shape), of.shape), of.dtype.code, of.format.code) for of in call.inputs]
    plugin = create(call)
    if plugin is None or plugin.configure(*tensors) != c.SP_OK:
        return None
    output = ffi.new("sp_tensor*")
    assert c.sp_output_tensor(plugin.handle, 0, output) == c.SP_OK
    dtype = next(dtype for dtype in DType if dtype.code == output.type)
    shape = tuple(output.shape.extents[0 : output.shape.rank])
    return (Tensor(dtype, shape, FORMATS[output.format]),)


def export_shape(call):
    """The output's shape over the call's symbols, with element i of a field as symbol `name_i`."""
    dims = []

    def handle(dim):
        dims.append(dim)
        return len(dims) - 1

    @ffi.callback("int64_t(void*, int64_t)")
    def constant(context, value):
        return handle(value)

    @ffi.callback("int64_t(void*, const char*, int32_t, int64_t)")
    def field(context, name, index, value):
        return handle(symbol(f"{ffi.string(name).decode()}_{index}"))

    @ffi.callback("int64_t(void*, sp_operation, int64_t, int64_t)")
    def operation(context, code, left, right):
        return handle(apply(Operation(code), dims[left], dims[right]))

    builder = ffi.new("sp_shape_builder*", (ffi.NULL, constant, field, operation))
    inputs = [(len(of.shape), list(map(handle, of.shape))) for of in call.inputs]
    plugin, output = create(call), ffi.new("sp_shape*")
    assert c.sp_output_shapes(plugin.handle, builder, inputs, len(inputs), output, 1) == c.SP_OK
    return tuple(dims[index] for index in output.extents[0 : output.rank])
