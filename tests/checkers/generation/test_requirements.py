import pytest

from checkers import Call, Tensor, Weights
from checkers.checking import check_against
from checkers.generation.requirements import broken_by, met_by, requirements

BLOCK = """
inputs: [x, y]
inputs_optional: [y]
outputs: [z, free]
input_dims: {x: 2, y: {min: =0}}
output_dim_range: {z: {min: =1}}
max_elements: 99
supported_input_types: {a: {x: int8}}
supported_formats: {}
attributes: [n, list, alpha, mode, w]
attributes_required: [n]
attribute_types: {n: int32, list: int32, alpha: float32, mode: char, w: float32}
attribute_length: {n: 1, mode: 1}
attribute_options: {n: {min: =1}, mode: [a]}
attribute_dim_range: {w: {min: =1}}
input_dim_constraints: ["all(x[i] > 1 for i in range(2))", y_0 > 1]
"""
X = Tensor("int8", (2, 2))
RULE = "all(x[i] > 1 for i in range(2))"


def texts(requirements):
    return list(map(str, requirements))


def test_the_least_that_a_spec_requires(toy_spec):
    assert texts(requirements(toy_spec("inputs: [x]"))) == [
        "the number of inputs",
        "the extents of x",
        "no unknown attribute",
    ]


def test_each_thing_that_a_spec_states_is_a_requirement(toy_spec):
    assert texts(requirements(toy_spec(BLOCK))) == [
        *("the number of inputs", "the input types"),
        *("the rank of x", "the format of x", "the extents of x"),
        *("the format of y", "the extents of y", "the extents of z"),
        *("the size of a tensor", "no unknown attribute"),
        *("n is required", "the type of n", "the length of n", "the value of n"),
        *("the type of list", "the type of alpha", "the value of alpha"),
        *("the type of mode", "the value of mode", "the type of w", "the length of w"),
        *(RULE, "y_0 > 1"),
    ]


@pytest.mark.parametrize(
    ("x", "attributes", "broken"),
    [
        (X, {"n": 1}, []),
        (X, {"other": 1}, ["no unknown attribute", "n is required"]),
        (X, {"n": 0, "w": Weights("float32", (0,))}, ["the value of n", "the length of w"]),
        (Tensor("int8", (1, 1)), {"n": 1}, [RULE]),
        (Tensor("int8", (-1, 100)), {"n": 1}, ["the extents of x", "the size of a tensor", RULE]),
        (Tensor("int32", (2,)), {"n": 1}, ["the input types", "the rank of x"]),
    ],
)
def test_each_error_counts_against_one_requirement(toy_spec, x, attributes, broken):
    spec = toy_spec(BLOCK)
    found = broken_by(check_against(spec, Call("Toy", "1", (x,), attributes)))
    assert texts(found) == broken
    assert set(found) <= set(requirements(spec))


def test_a_call_exercises_nothing_about_what_it_lacks(toy_spec):
    spec = toy_spec(BLOCK)
    checked = check_against(spec, Call("Toy", "1", (X,), {"n": 1}))
    subjects = {rule.subject for rule in met_by(checked, requirements(spec))}
    assert subjects == {"", "x", "z", "n", RULE}
