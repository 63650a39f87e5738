"""Calls of any operator, drawn from its spec, so that a new operator is tested with no edit."""

import functools
import inspect
from dataclasses import dataclass, replace
from random import Random

import pytest

from checkers import Checked, Format, check
from checkers.generation.generator import Generator
from checkers.generation.tensor_data import call_data
from safe_plugins import reference
from safe_plugins._registry import PLUGINS, OpDef
from safe_plugins.verification import compare

each_operator = pytest.mark.parametrize("op", PLUGINS.values(), ids=lambda op: op.name)

_MIN_CALLS, _MAX_CALLS = 30, 1000
_MAX_BYTES = 2**21  # of a tensor; tests/kernels has the large cases


@dataclass(frozen=True)
class Sample:
    op: OpDef
    checked: Checked
    inputs: list
    attributes: dict  # with arrays for weights

    @property
    def arguments(self):
        """Of the array function, by name."""
        return self.op.arguments(self.inputs, self.attributes)

    def reseeded(self, seed):
        """The same call, with other data."""
        return _filled(self.op, self.checked, seed)

    def assert_right(self, outputs):
        expected = reference.evaluate(self.op.plugin, self.inputs, self.attributes)
        for output, right, tensor in zip(outputs, expected, self.checked.outputs, strict=True):
            assert (output.dtype.name, output.shape) == (tensor.dtype, tensor.extents)
            assert compare(output, right, self.op.spec.tolerances[tensor.dtype])[0]


@functools.cache
def samples(op):
    """A linear call with no empty or huge tensor, for each set of input types that turns up.

    The first input has each of its types in some call.
    """
    generator, found = Generator(op.spec, Random(0)), {}
    first = op.spec.inputs[0].name
    missing = {dtype for types in op.spec.type_combinations for dtype in types.dtypes[first]}
    for count in range(_MAX_CALLS):
        if count >= _MIN_CALLS and not missing:
            break
        *_, valid = generator.valid_call()
        inputs = tuple(replace(tensor, format=Format.LINEAR) for tensor in valid.call.inputs)
        checked = check(replace(valid.call, inputs=inputs))
        if checked.ok and all(0 < of.nbytes <= _MAX_BYTES for of in (*inputs, *checked.outputs)):
            found.setdefault(tuple(tensor.dtype for tensor in inputs), checked)
            missing.discard(inputs[0].dtype)
    assert not missing
    return [_filled(op, found[types], 0) for types in sorted(found)]


def outputs_of(result):
    return result if isinstance(result, tuple) else (result,)


def parameters_of(function):
    found = inspect.signature(function).parameters.values()
    return [(one.name, one.kind, one.default) for one in found]


def _filled(op, checked, seed):
    data = call_data(checked, seed, "none")
    inputs = [data.pop(one.name) for one in op.spec.inputs if one.name in data]
    return Sample(op, checked, inputs, {**checked.attributes, **data})
