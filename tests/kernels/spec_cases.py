"""Cases of any operator, from its spec and its reference alone."""

import functools
import itertools
from random import Random

import numpy as np

from checkers.generation.generator import Generator
from checkers.generation.tensor_data import call_data
from safe_plugins import Fault, reference
from tests.kernels.cases import GeneralCase, Output


def cases_from(spec, count, evaluate=None):
    """Valid calls on the spec's test values, which must meet its tolerances."""
    evaluate = evaluate or functools.partial(reference.evaluate, spec.name)
    generator = Generator(spec, Random(str(spec)))
    for seed, misalignment in zip(range(count), itertools.cycle([0, 0, 1]), strict=False):
        *_, checked = generator.valid_call()
        yield case_from(checked, call_data(checked, seed, "none"), evaluate, misalignment)


def case_from(checked, data, evaluate, misalignment=0):
    """`data` has an array for each input and weight, by name."""
    spec, call = checked.spec, checked.call
    arrays = tuple(data[described.name] for described in spec.inputs[: len(call.inputs)])
    results = evaluate(
        arrays, {name: data.get(name, of) for name, of in checked.attributes.items()}
    )
    outputs = tuple(
        Output(tensor, expected, _error_bound(spec.tolerances[tensor.dtype], expected))
        for tensor, expected in zip(checked.outputs, results, strict=True)
    )
    given = [field.name for field in spec.attributes if field.name in call.attributes]
    attributes = {name: data.get(name, checked.attributes[name]) for name in given}
    # Data that refers to an empty input, as a box does to its image, cannot be valid.
    faults = Fault(0) if all(array.size for array in arrays) else None
    return GeneralCase(
        spec.name, spec.version, call.inputs, arrays, attributes, outputs, faults, misalignment
    )


def _error_bound(tolerance, expected):
    if tolerance.absolute == tolerance.relative == 0:
        return None
    return lambda device: tolerance.absolute + tolerance.relative * np.abs(expected)
