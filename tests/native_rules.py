"""Puts a checker's call to the native rules, whether or not the call is valid."""

from safe_plugins._runtime.native import NativeError, NativePlugin
from tests.native.interface import SymbolicBuilder, c, ffi


def create(call):
    """The plugin, or None if its fields are refused."""
    try:
        return NativePlugin().create(call)
    except NativeError:
        return None


def outputs(call):
    """What the configured plugin gives, or None if it refuses the call."""
    try:
        return NativePlugin().create(call).configure(call.inputs).outputs()
    except NativeError:
        return None


def export_shape(call):
    """The output's shape over the call's symbols, with element i of a field as symbol `name_i`."""
    plugin, builder, output = create(call), SymbolicBuilder(), ffi.new("sp_shape*")
    inputs = [builder.shape(of.shape) for of in call.inputs]
    status = c.sp_output_shapes(plugin.handle, builder.struct, inputs, len(inputs), output, 1)
    assert status == c.SP_OK
    return builder.dims_of(output)
