import math
from fractions import Fraction

import pytest

from checkers import Call, Code, Format, Tensor, Weights
from checkers.generation.requirements import Requirement
from checkers.generation.violations import violate
from checkers.tensors import TENSORRT_TYPES
from tests.checkers.generation.chance import chances, plainest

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
def breaches(toy_spec):
    """What `look` sees of each call that a violate may give, with its probability."""

    def find(block, call, code, subject="", look=lambda call: call.inputs):
        def draw(sampler):
            sampler.part = plainest(sampler.parts.spec).part  # for a part that the call lacks
            return look(violate(sampler, call, Requirement(code, subject)))

        return chances(toy_spec(block), draw)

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
            [Weights("float32", of) for of in ((1, 4), (4, 4), (2, 3), (2, 5))],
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
            [(of, 8.0) for of in (3.0, 4 - 2**-9, 4 + 2**-8, 5.0, math.nan, INF)]
            + [(4.0, of) for of in (7.0, 8 - 2**-8, 8 + 2**-7, 9.0, math.nan, INF)],
        ),
    ],
)
def test_an_attribute_goes_just_beyond_what_is_allowed(breaches, code, name, valid, broken):
    found = breaches(
        ATTRIBUTES, call(**{name: valid}), code, name, lambda of: repr(of.attributes.get(name))
    )
    assert set(found) == set(map(repr, broken))


def test_an_absent_attribute_is_added_to_be_broken(breaches):
    found = breaches(ATTRIBUTES, call(), Code.ATTRIBUTE_VALUE, "n", lambda of: of.attributes["n"])
    assert set(found) == {0, 4}


def test_an_attribute_that_may_be_anything_its_type_holds_goes_to_an_end(breaches):
    block = "attributes: [n]\nattribute_types: {n: int8}"
    found = breaches(block, call(n=5), Code.ATTRIBUTE_VALUE, "n", lambda of: of.attributes["n"])
    assert set(found) == {-128, 127}


def test_an_unknown_attribute_resembles_a_known_one(breaches):
    block = "attributes: [n]\nattribute_types: {n: int8}"
    found = breaches(
        block, call(), Code.UNKNOWN_ATTRIBUTE, look=lambda of: tuple(of.attributes.items())
    )
    assert set(found) == {(("n_", 1),), (("unknown_", 1),)}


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
        (Code.INPUT_RANK, "x", [[of, (5,)] for of in ((2,), (3,), (2, 3, 1), (1, 2, 3))]),
        (Code.INPUT_RANK, "y", [[(2, 3), (5, 1)], [(2, 3), (1, 5)]]),
        (Code.INPUT_RANK, "z", [[(2, 3), (5,), ()]]),
        (Code.DIMENSION_RANGE, "x", [[of, (5,)] for of in ((0, 3), (5, 3), (2, 1), (2, 7))]),
        (Code.DIMENSION_RANGE, "y", [[(2, 3), (-1,)], [(2, 3), (2**31,)]]),
        (Code.TENSOR_SIZE, "", [[(4, 3), (5,)], [(2, 6), (5,)]]),
    ],
)
def test_a_shape_goes_just_beyond_what_is_allowed(breaches, code, subject, shapes):
    found = breaches(
        INPUTS, call(X, Y), code, subject, lambda of: tuple(t.shape for t in of.inputs)
    )
    assert set(found) == set(map(tuple, shapes))


@pytest.mark.parametrize(
    ("shape", "grown"),
    [((1, 2), {(4, 3), (2, 6)}), ((0, 0), {(4, 3), (2, 6)}), ((2, 2), {(4, 3), (2, 6)})],
)
def test_a_second_axis_grows_when_the_first_is_at_its_limit(breaches, shape, grown):
    found = breaches(
        INPUTS, call(Tensor("uint8", shape)), Code.TENSOR_SIZE, look=lambda of: of.inputs[0].shape
    )
    assert set(found) == grown


def test_a_plugin_with_no_input_is_given_one(breaches):
    assert set(breaches("inputs: []", call(), Code.INPUT_COUNT)) == {(Tensor("float32", (1,)),)}
    assert set(breaches("inputs: [x]", call(X), Code.INPUT_COUNT)) == {(), (X, X)}


@pytest.mark.parametrize("code", [Code.TENSOR_SIZE, Code.INPUT_TYPE])
def test_a_call_with_nothing_to_break_stays_as_it_is(breaches, code):
    assert set(breaches("inputs: []", call(), code)) == {()}


def test_a_wrong_type_is_usually_one_that_the_spec_lists(breaches):
    found = breaches(INPUTS, call(X), Code.INPUT_TYPE, look=lambda of: of.inputs[0].dtype)
    assert set(found) == set(TENSORRT_TYPES) - {"uint8"}
    assert found["bool"] > Fraction(1, 2) > found["float16"] > found["int4"]


def test_inputs_of_one_type_sometimes_change_together(breaches):
    def changed(broken):
        return tuple(new.dtype != old.dtype for new, old in zip(broken.inputs, inputs, strict=True))

    inputs = X, Y, Tensor("int8", (1,))
    assert breaches(INPUTS, call(*inputs), Code.INPUT_TYPE, look=changed) == {
        (True, False, False): Fraction(2, 9),
        (False, True, False): Fraction(2, 9),
        (True, True, False): Fraction(2, 9),
        (False, False, True): Fraction(1, 3),
    }


def test_equal_inputs_are_broken_together_half_of_the_time(breaches):
    def look(broken):
        return broken.inputs[0] == broken.inputs[2], broken.inputs[1]

    found = breaches(INPUTS, call(X, Y, X), Code.INPUT_RANK, "x", look)
    assert found == {(True, Y): Fraction(1, 2), (False, Y): Fraction(1, 2)}


def test_any_other_format_is_wrong(breaches):
    block = "inputs: [x]\nsupported_formats: {x: {uint8: [HWC]}}"
    x = Tensor("uint8", (1, 1, 1), "HWC")
    found = breaches(block, call(x), Code.INPUT_FORMAT, "x", lambda of: of.inputs[0].format)
    assert set(found) == set(Format) - {Format.HWC}


def test_an_output_is_moved_by_taking_any_integer_far(breaches):
    found = breaches(INPUTS, call(X), Code.DIMENSION_RANGE, "out", lambda of: of.inputs[0].shape)
    assert {(1, 3), (4, 3), (2, 2), (2, 6)} <= set(found)


def test_the_named_rule_is_the_one_to_be_broken(toy_spec):
    broken = violate(
        plainest(toy_spec(INPUTS)), call(X, Y), Requirement(Code.CONSTRAINT, "x_0 < 4")
    )
    assert broken == call(Tensor("uint8", (4, 3)), Y)
