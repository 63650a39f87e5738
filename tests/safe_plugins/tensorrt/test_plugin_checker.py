"""The IPluginChecker accepts the calls that the Python checker does, and no others.

SP_FUZZ_SCALE=100 compares them on 100,000 calls.
"""

import functools
import itertools
import math
import os
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from checkers import Code, Format, Weights, builtin_specs
from checkers.checking import check_against
from checkers.generation.generator import Generator
from safe_plugins._host import Unsupported, encode_fields
from tests import native_rules
from tests.safe_plugins.tensorrt.hosts import SAFE, host_of
from tests.test_rule_agreement import near_misses, near_tensors, with_each

SPECS = list(builtin_specs())

_SCALE = int(os.environ.get("SP_FUZZ_SCALE", "1"))
_CALLS = 1000 * _SCALE
_NEAR_MISSES = 8  # of a kind, for one valid call
_EDITS = 16 * math.isqrt(_SCALE)  # the near misses that need no search, and cost the least
_MAX_WEIGHTS = 2**14  # elements; a field is sent with its values


def has_descriptor(tensor):
    return tensor.format is not Format.NC1HWC0 and len(tensor.shape) >= tensor.format.min_rank


def can_be_sent(call, outputs):
    weights = (value for value in call.attributes.values() if isinstance(value, Weights))
    return all(map(has_descriptor, (*call.inputs, *outputs))) and all(
        math.prod(one.shape) <= _MAX_WEIGHTS for one in weights
    )


def layout_of(tensor):
    """All that a descriptor says of a format: the vector, and the order of the axes that matter."""
    axes, axis = list(enumerate(tensor.shape)), tensor.channel_axis
    width = tensor.format.vector_width(tensor.dtype)
    if axis is not None:
        axes[axis] = axis, -(-tensor.shape[axis] // width)
        if not tensor.format.is_blocked:
            axes.append(axes.pop(axis))
    order = [] if 0 in tensor.shape else [at for at, extent in axes if extent != 1]
    return width, axis if width > 1 else None, order


@functools.lru_cache(4096)
def readings_of(tensor):
    """The tensor, then the others that have its descriptor."""
    others = (replace(tensor, format=one) for one in Format if one is not tensor.format)
    alike = (one for one in filter(has_descriptor, others) if layout_of(one) == layout_of(tensor))
    return [tensor, *alike]


def python_accepts(given, outputs):
    spec, call = given.spec, given.call
    listed = {Format.LINEAR, *(f for of in spec.inputs for fs in of.formats.values() for f in fs)}
    choices = (
        [one for one in readings_of(tensor) if one == tensor or one.format in listed]
        for tensor in call.inputs
    )
    for inputs in itertools.product(*choices):
        is_given = inputs == call.inputs
        checked = given if is_given else check_against(spec, replace(call, inputs=inputs))
        if checked.ok and len(checked.outputs) == len(outputs):
            pairs = zip(checked.outputs, outputs, strict=True)
            if all(due in readings_of(output) for due, output in pairs):
                return True
        codes = {finding.code for finding in checked.findings}
        if codes & {Code.INPUT_COUNT, Code.INPUT_TYPE} or any("attribute" in one for one in codes):
            return False  # in any format
    return False


def calls_of(spec, random):
    """Valid calls, calls at and just past each limit, and valid calls with wrong outputs."""
    generator = Generator(spec, random)
    while True:
        *_, valid = generator.valid_call()
        attempts = [generator.boundary_call(valid.call) for _ in range(_NEAR_MISSES)]
        for requirement in random.choices(generator.requirements, k=_NEAR_MISSES):
            attempts.append(generator.near_miss(valid.call, requirement))
        near = random.choices(near_misses(spec, valid.call), k=_EDITS)
        attempts.append(check_against(spec, call) for call in near)
        for checked in itertools.chain([valid], *attempts):
            # A refused call has the outputs that give it its best chance.
            outputs = checked.outputs if checked.ok else native_rules.outputs(checked.call)
            yield checked, outputs or valid.outputs
        outputs = valid.outputs
        wrong = [outputs[:-1], outputs * 2, *with_each(outputs, near_tensors)]
        yield from ((valid, one) for one in random.sample(wrong, _NEAR_MISSES))


@pytest.mark.verifies("TRT-3")
@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_seeded_calls_and_near_misses(spec):
    host, random, verdicts, seen = host_of(SAFE, "recorded"), Random(str(spec)), Counter(), set()
    host.output()  # of earlier tests
    for checked, outputs in calls_of(spec, random):
        call = checked.call
        if verdicts.total() * len(SPECS) >= _CALLS:
            break
        key = call.inputs, repr(call.attributes), outputs
        if key in seen or not can_be_sent(call, outputs):
            continue
        seen.add(key)
        stored = {"safe_plugins_format": 1, "safe_plugins_inputs": len(call.inputs)}
        try:
            fields = encode_fields({**random.choice([{}, stored]), **call.attributes})
            verdict = host.validate(spec.name + spec.version, call.inputs, outputs, fields)
        except Unsupported:  # TensorRT has no way to say it
            continue
        said = host.output()
        assert verdict == python_accepts(checked, outputs), (call, outputs, said)
        assert verdict == (said == "")
        verdicts[verdict] += 1
    print(f"{spec}: {verdicts[True]} accepted, {verdicts[False]} refused")
    assert min(verdicts[True], verdicts[False]) > verdicts.total() / 20
