import math

import pytest

from checkers import Call, Code, Format, Tensor, Weights
from checkers.generation.requirements import Requirement
from checkers.generation.violations import violate
from checkers.tensors import TENSORRT_TYPES

ATTRIBUTES = """
inputs: []
attributes: [n, byte, few, pair, alpha, reals, half, mode, w, row]
attribute_types:
  {n: int32, byte: int8, few: int32, pair: int32, alpha: float16, reals: float16, half: float32,
   mode: char, w: [float32, float16, bfloat16, int32], row: float32}
attribute_length: {n: 1, byte: 1, few: 1, pair: 3, alpha: 1, half: 1, row: 3}
attribute_options:
  n: {min: =1, max: =3}
  byte: {min: =0}
  few: [1, 2, 5]
  pair: {min: =1}
  alpha: {min: =2, max: 4}
  reals: {min: "=4, =8", max: "=4, =8"}
  half: [0.5, 2]
  mode: [a]
attribute_dim_range: {w: {min: "=2, =4", max: "=3, =4"}}
weights: [w, row]
"""
W = Weights("float32", (2, 4))
INF = math.inf


@pytest.fixture
def violations(outcomes):
    """What `look` sees of the calls that the violation of one requirement gives."""

    def find(block, call, code, subject="", look=lambda call: call.inputs):
        requirement = Requirement(code, subject)
        return outcomes(block, lambda sampler: look(violate(sampler, call, requirement)))

    return find


def call(*inputs, **attributes):
    return Call("Toy", "1", inputs, attributes)


@pytest.mark.parametrize(
    ("code", "name", "valid", "broken"),
    [
        (Code.MISSING_ATTRIBUTE, "n", 2, [None]),
        (Code.ATTRIBUTE_TYPE, "n", 2, [2.0]),
        (Code.ATTRIBUTE_TYPE, "pair", (1, 2, 3), [(1.0, 2.0, 3.0)]),
        (Code.ATTRIBUTE_TYPE, "alpha", 2.5, [1]),
        (Code.ATTRIBUTE_TYPE, "mode", "a", [1]),
        (Code.ATTRIBUTE_TYPE, "w", W, [Weights("int64", W.shape), Weights("int8", W.shape)]),
        (Code.ATTRIBUTE_SHAPE, "n", 2, [(), (2, 2)]),
        (Code.ATTRIBUTE_SHAPE, "pair", (1, 2, 3), [(1, 2), (1, 2, 3, 3), (1, 2, 3, 1, 2, 3)]),
        (
            Code.ATTRIBUTE_SHAPE,
            "row",
            Weights("float32", (1, 1, 3)),
            [Weights("float32", (1, 1, 4))],
        ),
        (
            Code.ATTRIBUTE_SHAPE,
            "w",
            W,
            [Weights("float32", shape) for shape in ((1, 4), (4, 4), (2, 3), (2, 5))],
        ),
        (Code.ATTRIBUTE_VALUE, "n", 2, [0, 4]),
        (Code.ATTRIBUTE_VALUE, "byte", 2, [-1]),
        (Code.ATTRIBUTE_VALUE, "few", 2, [0, 3, 4, 6]),
        (Code.ATTRIBUTE_VALUE, "pair", (1, 2, 3), [(0, 2, 3), (1, 0, 3), (1, 2, 0)]),
        (Code.ATTRIBUTE_VALUE, "mode", "a", ["a_"]),
        (Code.ATTRIBUTE_VALUE, "half", 2.0, [1.0, 2.5, math.nan, INF]),
        (Code.ATTRIBUTE_VALUE, "alpha", 2.5, [1.0, 2 - 2**-10, 4.0, 5 - 2**-9, math.nan, INF]),
        (
            Code.ATTRIBUTE_VALUE,
            "reals",
            (4.0, 8.0),
            [(value, 8.0) for value in (3.0, 4 - 2**-9, 4 + 2**-8, 5.0, math.nan, INF)]
            + [(4.0, value) for value in (7.0, 8 - 2**-8, 8 + 2**-7, 9.0, math.nan, INF)],
        ),
    ],
)
def test_an_attribute_goes_just_beyond_what_is_allowed(violations, code, name, valid, broken):
    found = violations(
        ATTRIBUTES, call(**{name: valid}), code, name, lambda call: repr(call.attributes.get(name))
    )
    assert found == set(map(repr, broken))


def test_an_absent_attribute_is_added_to_be_broken(violations):
    found = violations(
        ATTRIBUTES, call(), Code.ATTRIBUTE_VALUE, "n", lambda call: call.attributes["n"]
    )
    assert found == {0, 4}


def test_an_attribute_that_may_be_anything_its_type_holds_goes_to_an_end(violations):
    block = "attributes: [n]\nattribute_types: {n: int8}"
    found = violations(
        block, call(n=5), Code.ATTRIBUTE_VALUE, "n", lambda call: call.attributes["n"]
    )
    assert found == {-128, 127}


def test_an_unknown_attribute_resembles_a_known_one(violations):
    block = "attributes: [n]\nattribute_types: {n: int8}"
    found = violations(
        block, call(), Code.UNKNOWN_ATTRIBUTE, look=lambda call: tuple(call.attributes.items())
    )
    assert found == {(("n_", 1),), (("unknown_", 1),)}


INPUTS = """
inputs: [x, y, z]
inputs_optional: [z]
outputs: [out]
input_dims: {x: 2, y: {max: =1}, z: {min: =1}}
input_dim_range: {x: {min: "=1, =2", max: "=4, =6"}}
supported_input_types: {a: {x: uint8, y: [uint8, bool]}}
max_elements: 10
input_dim_constraints: [x_0 < 9, x_0 < 4]
"""
X, Y = Tensor("uint8", (2, 3)), Tensor("uint8", (5,))


@pytest.mark.parametrize(
    ("code", "subject", "shapes"),
    [
        (Code.INPUT_COUNT, "", [[(2, 3)], [(2, 3), (5,), (5,), (5,)]]),
        (Code.INPUT_RANK, "x", [[shape, (5,)] for shape in ((2,), (3,), (2, 3, 1), (1, 2, 3))]),
        (Code.INPUT_RANK, "y", [[(2, 3), (5, 1)], [(2, 3), (1, 5)]]),
        (Code.INPUT_RANK, "z", [[(2, 3), (5,), ()]]),
        (Code.DIMENSION_RANGE, "x", [[shape, (5,)] for shape in ((0, 3), (5, 3), (2, 1), (2, 7))]),
        (Code.DIMENSION_RANGE, "y", [[(2, 3), (-1,)], [(2, 3), (2**31,)]]),
        (Code.TENSOR_SIZE, "", [[(4, 3), (5,)], [(2, 6), (5,)]]),
    ],
)
def test_a_shape_goes_just_beyond_what_is_allowed(violations, code, subject, shapes):
    found = violations(
        INPUTS, call(X, Y), code, subject, lambda call: tuple(t.shape for t in call.inputs)
    )
    assert found == set(map(tuple, shapes))


@pytest.mark.parametrize(
    ("shape", "grown"),
    [((1, 2), {(4, 3), (2, 6)}), ((0, 0), {(4, 3), (2, 6)}), ((2, 2), {(4, 3), (2, 6)})],
)
def test_a_second_axis_grows_when_the_first_is_at_its_limit(violations, shape, grown):
    found = violations(
        INPUTS,
        call(Tensor("uint8", shape)),
        Code.TENSOR_SIZE,
        look=lambda call: call.inputs[0].shape,
    )
    assert found == grown


def test_a_plugin_with_no_input_is_given_one(violations):
    assert violations("inputs: []", call(), Code.INPUT_COUNT) == {(Tensor("float32", (1,)),)}
    assert violations("inputs: [x]", call(X), Code.INPUT_COUNT) == {(), (X, X)}


@pytest.mark.parametrize("code", [Code.TENSOR_SIZE, Code.INPUT_TYPE])
def test_a_call_with_nothing_to_break_stays_as_it_is(violations, code):
    assert violations("inputs: []", call(), code) == {()}


def test_any_other_type_is_wrong(violations):
    found = violations(INPUTS, call(X), Code.INPUT_TYPE, look=lambda call: call.inputs[0].dtype)
    assert found == set(TENSORRT_TYPES) - {"uint8"}


def test_inputs_of_one_type_change_alone_and_together(violations):
    def changed(broken):
        return tuple(i for i, tensor in enumerate(inputs) if broken.inputs[i].dtype != tensor.dtype)

    inputs = X, Y, Tensor("int8", (1,))
    found = violations(INPUTS, call(*inputs), Code.INPUT_TYPE, look=changed)
    assert found == {(0,), (1,), (2,), (0, 1)}


def test_equal_inputs_are_broken_alone_and_together(violations):
    def look(broken):
        return broken.inputs[0] == broken.inputs[2], broken.inputs[1]

    assert violations(INPUTS, call(X, Y, X), Code.INPUT_RANK, "x", look) == {(True, Y), (False, Y)}


def test_any_other_format_is_wrong(violations):
    block = "inputs: [x]\nsupported_formats: {x: {uint8: [HWC]}}"
    x = Tensor("uint8", (1, 1, 1), "HWC")
    found = violations(block, call(x), Code.INPUT_FORMAT, "x", lambda call: call.inputs[0].format)
    assert found == set(Format) - {Format.HWC}


def test_an_output_is_moved_by_a_boundary_value_in_any_slot(violations):
    found = violations(
        INPUTS, call(X), Code.DIMENSION_RANGE, "out", lambda call: call.inputs[0].shape
    )
    assert {(1, 3), (4, 3), (2, 2), (2, 6)} <= found


def test_the_named_rule_is_the_one_to_be_broken(violations):
    found = violations(INPUTS, call(X, Y), Code.CONSTRAINT, "x_0 < 4")
    assert found == {(Tensor("uint8", (4, 3)), Y)}
