"""Puts a checker's call to the native rules, whether or not the call is valid."""

from checkers.expressions import Operation, apply, symbol
from safe_plugins.fuzz._native.interface import RawPlugin
from tests.native.interface import c, ffi


def create(call):
    """The plugin, or None if its fields are refused."""
    plugin = RawPlugin()
    return None if plugin.create(call) else plugin


def outputs(call):
    """What the configured plugin gives, or None if it refuses the call."""
    plugin = create(call)
    return None if plugin is None or plugin.configure(call.inputs) else plugin.outputs()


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
