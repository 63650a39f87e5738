"""The checker and the native validation accept the same calls, and give the same outputs."""

import itertools
import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkers import Call, Format, Tensor, Weights, builtin_specs, check
from checkers.checking import check_against
from checkers.strategies import valid_calls
from checkers.tensors import TENSORRT_TYPES
from tests import native_rules

LIMITS = (0, 2, 4, 2**10, 2**15, 2**20, 2**24, 2**30, 2**31 - 1)
EXTENTS = sorted({limit + step for limit in LIMITS for step in (-1, 0, 1)})
INTEGERS = [value for value in EXTENTS if value < 2**31]
FLOATS = [0.0, -0.0, -1.0, 1.0, 1 + 2**-23, 1 + 2**-25, 2.0**-149, 2.0**-151, 3.4e38, 3.5e38]
FLOATS += [
    math.inf,
    math.nan,
    2.0**-40,
    2.0**-40 * (1 - 2**-24),
    2.0**40,
    2.0**40 * (1 + 2**-23),
]


def assert_agreement(call, spec=None):
    checked = check_against(spec, call) if spec else check(call)
    assert native_rules.outputs(call) == (checked.outputs if checked.ok else None), checked.findings
    return checked.ok


def with_each(items, variants):
    for index, item in enumerate(items):
        for variant in variants(item):
            yield (*items[:index], variant, *items[index + 1 :])


def near_tensors(tensor):
    shapes = [tensor.shape[1:], tensor.shape[:-1], (1, *tensor.shape)[:8], (*tensor.shape, 1)[:8]]
    shapes += with_each(tensor.shape, lambda extent: [extent - 1, extent + 1, *EXTENTS])
    yield from (replace(tensor, shape=shape) for shape in shapes)
    yield from (replace(tensor, dtype=dtype) for dtype in TENSORRT_TYPES)
    yield from (replace(tensor, format=format) for format in Format)


def near_values(value):
    match value:
        case Weights(dtype, (length, *_)):
            yield from (Weights(other, (length,)) for other in TENSORRT_TYPES[:8])
            yield from (Weights(dtype, shape) for shape in [(0,), (length + 1,), (1, 1, length)])
        case tuple():
            yield from (value[1:], (*value, 1), value * 2, tuple(map(float, value)))
            yield from with_each(value, lambda element: INTEGERS)
        case float():
            yield from (*FLOATS, 1, (value, value))
        case int():
            yield from (*INTEGERS, float(value), (value, value))


def near_misses(spec, call):
    """The calls that differ in one input or attribute, or in all inputs alike."""
    inputs, attributes = call.inputs, call.attributes
    variants = [inputs[:-1], (*inputs, inputs[-1]), *with_each(inputs, near_tensors)]
    if len(set(inputs)) == 1 < len(inputs):
        variants += [(tensor,) * len(inputs) for tensor in near_tensors(inputs[0])]
    calls = [replace(call, inputs=variant) for variant in variants]
    changes = [("unheard_of", 1)]
    for version in spec, *builtin_specs().named(spec.name):  # a field of another one is refused
        absent = [
            of for of in version.attributes if of.name not in attributes and not of.is_weights
        ]
        changes += [(of.name, 1.0 if of.dtypes and of.dtypes[0].is_float else 1) for of in absent]
    changes += [(name, near) for name, value in attributes.items() for near in near_values(value)]
    calls += [replace(call, attributes={**attributes, name: near}) for name, near in changes]
    for name in attributes:
        rest = {other: value for other, value in attributes.items() if other != name}
        calls.append(replace(call, attributes=rest))
    return calls


@pytest.mark.verifies("CHK-1", "API-3")
@native_rules.each_spec
@settings(max_examples=settings().max_examples // 32)
@given(data=st.data())
def test_a_valid_call_and_all_of_its_near_misses(spec, data):
    call = data.draw(valid_calls(spec, small=True))
    with native_rules.library_for(spec):
        assert assert_agreement(call, spec)
        assert {assert_agreement(near, spec) for near in near_misses(spec, call)} == {True, False}


@pytest.mark.verifies("CHK-1")
@native_rules.each_spec
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_a_walk_through_valid_calls_towards_the_limits(spec, data):
    call = data.draw(valid_calls(spec, small=True))
    with native_rules.library_for(spec):
        assert assert_agreement(call, spec)
        for _ in range(3):
            nearby = near_misses(spec, call)
            near = nearby[data.draw(st.integers(0, len(nearby) - 1))]
            call = near if assert_agreement(near, spec) else call


@pytest.mark.verifies("API-4")
@pytest.mark.parametrize(
    "shape", [(2**24, 2**24, 1, 1), (2**24, 2**24, 2, 1), (0, 2**30, 2**19, 1)]
)
def test_the_limit_on_elements(shape):
    attributes = {"kernel_shape": (1, 1), "strides": (1, 1), "pads": (0, 0)}
    is_valid = assert_agreement(Call("MaxPoolPlugin", "1", (Tensor("int8", shape),), attributes))
    assert is_valid == (shape[2] == 1)


@pytest.mark.verifies("CHK-1")
def test_every_small_pooling_axis():
    sizes = itertools.product((1, 2), (1, 2, 3), (1, 3), (1, 4), range(6), (0, 1, 4), (0, 1))
    verdicts = set()
    for length, kernel, stride, dilation, before, after, ceil_mode in sizes:
        attributes = {"kernel_shape": (1, kernel), "strides": (1, stride), "ceil_mode": ceil_mode}
        attributes |= {"dilations": (1, dilation), "pads": (0, before, 0, after)}
        x = Tensor("float32", (1, 1, 1, length))
        verdicts.add(assert_agreement(Call("MaxPoolPlugin", "1", (x,), attributes)))
    assert verdicts == {True, False}
