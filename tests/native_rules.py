"""Puts a checker's call to the native rules, whether or not the call is valid."""

import contextlib

import pytest

from checkers import builtin_specs
from checkers.expressions import apply, symbol
from safe_plugins._runtime.native import NativeError, NativePlugin
from tests.support import two_outputs

each_spec = pytest.mark.parametrize("spec", [*builtin_specs(), two_outputs.spec()], ids=str)


def library_for(spec):
    """A context in which this process has the library that implements the spec."""
    return two_outputs.installed() if spec is two_outputs.spec() else contextlib.nullcontext()


def takes_fields(call):
    try:
        NativePlugin().create(call)
    except NativeError:
        return False
    return True


def outputs(call):
    """What the configured plugin gives, or None if it refuses the call."""
    try:
        return NativePlugin().create(call).configure(call.inputs).outputs()
    except NativeError:
        return None


def export_shapes(call):
    """The outputs' shapes over the call's symbols, with element i of a field as symbol `name_i`."""
    shapes = [tensor.shape for tensor in call.inputs]
    plugin = NativePlugin().create(call)
    return plugin.output_shapes(
        shapes, int, apply, lambda name, index, _: symbol(f"{name}_{index}")
    )
