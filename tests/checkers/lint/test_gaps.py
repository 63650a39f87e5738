import pytest

from checkers import Code, Finding, Place
from checkers.lint.gaps import find_gaps

TENSORS = """
inputs: [first, x, loose]
input_dims: {first: 1, x: {min: =2}}
attributes: [w, row, fixed, n]
attribute_types: {w: float32, row: float32, fixed: float32, n: int32}
attribute_length: {fixed: 4, n: 1}
attribute_dim_range: {w: {min: "=1, =3, =1", max: "=9, =3, =9"}}
weights: [w, row, fixed]
definitions: {unused: x_0, inner: x_1, outer: inner}
"""


def gaps(spec, code):
    return [found for found in find_gaps(spec) if found.code is code]


@pytest.mark.parametrize(
    ("rule", "untied"),
    [
        ("rank(x) > 0", ["x_0, x_1", "w_0, w_2", "row_0"]),
        ("outer == w_2", ["x_0", "w_0", "row_0"]),
        ("x[n] == size(w) and shape(row)", []),
    ],
)
def test_dimensions_that_nothing_mentions(toy_spec, rule, untied):
    spec = toy_spec(f"{TENSORS}input_dim_constraints: ['{rule}']")
    fix = "Add a constraint, if the plugin expects it to match another dimension."
    assert gaps(spec, Code.UNTIED_DIMENSION) == [
        Finding(
            Code.UNTIED_DIMENSION,
            f"No rule or output mentions {names}, so any size passes.",
            fix=fix,
            place=Place(file=spec.place.file, line=5 if names.startswith("x") else 7),
        )
        for names in untied
    ]


def test_a_rule_that_rests_on_something_optional(toy_spec):
    spec = toy_spec(f"{TENSORS}input_dim_constraints: [n > x_0, not present(n) or n > 1]")
    message = "This rests on 'n', which is optional and has no default."
    fix, place = "Require n, give it a default, or test present(n).", spec.rules[0].formula.place
    finding = Finding(Code.OPTIONAL_IN_RULE, message, "n > x_0", {}, fix, place)
    assert gaps(spec, Code.OPTIONAL_IN_RULE) == [finding]


@pytest.mark.parametrize(
    ("block", "parts"),
    [
        ("attributes: []", "its inputs; its outputs"),
        ("outputs: [z]", "its inputs"),
        ("inputs: []", "its outputs"),
        ("{inputs: [x], outputs: [z]}", "the rank of x; the type of x, z; the shape of z"),
        (
            """
            inputs: [x, y]
            outputs: [like, typed]
            input_dims: {x: 1}
            supported_input_types: {a: {x: int8, y: int8}, b: {y: int32}}
            output_types: {like: like x, typed: int8}
            output_dims: {like: 1}
            """,
            "the rank of y; the type of x; the shape of typed",
        ),
    ],
)
def test_what_a_spec_leaves_out(toy_spec, block, parts):
    spec = toy_spec(block)
    message = f"Version 1 does not specify {parts}."
    fix = "No node is proved against it until it does."
    assert gaps(spec, Code.UNSPECIFIED) == [
        Finding(Code.UNSPECIFIED, message, fix=fix, place=spec.place)
    ]
