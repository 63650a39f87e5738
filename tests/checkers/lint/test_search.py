import math

import pytest

from checkers import DType, Format
from checkers.lint.search import Goal, Search

pytestmark = pytest.mark.usefixtures("quick_solver")

RANGED = "inputs: [x, y]\ninput_dim_range: {x: {min: '=2, =2', max: =9}}\nmax_elements: 1"
TYPED = """
inputs: [x, y]
input_dims: {x: {min: =2, max: =3}, y: 0}
supported_input_types: {single: {x: float32, y: float32}, half: {x: float16}}
supported_formats: {x: {float32: [linear, HWC]}}
"""
WEIGHTS = "weights: [k]"


def attribute(dtype, length=-1, more=""):
    return (
        f"attributes: [k]\nattributes_required: [k]\nattribute_types: {{k: {dtype}}}\n"
        f"attribute_length: {{k: {length}}}\n{more}"
    )


def options(text):
    return f"attribute_options: {{k: {text}}}"


@pytest.fixture
def can_hold(toy_spec):
    def search(block, *rules, **goal):
        spec = toy_spec(f"{block}\ninput_dim_constraints: {list(rules)}")
        return Search(spec, math.inf).exists(spec.formulas, Goal(**goal))

    return search


@pytest.mark.parametrize(
    ("block", "possible", "impossible"),
    [
        (RANGED, "x_1 == x_0 + 7", "x_1 == 10"),
        (RANGED, "rank(y) == 8", "rank(y) == 9"),
        (TYPED, "rank(x) == 3 and x_0 != x_1", "rank(x) == 4"),
        (TYPED, "dtype(x) == 'float32'", "dtype(x) == 'int8'"),
        (TYPED, "format(x) == 'HWC'", "format(x) == 'HWC' and rank(x) == 2"),
        (attribute("int8", 1), "k == 127", "k == 128"),
        (attribute("int8", [1, 2], options("{min: '=1, =5'}")), "k == (1, 5)", "k == (1, 4)"),
        (attribute("int8", [1, 2]), "size(k) == 2", "size(k) == 3"),
        (attribute("int8", 1, options([1, 2, 3, 4])), "k * 0.5 == 2", "k * 0.5 == 3"),
        (attribute("int8", 1, options([1, 2, 3, 4, 6])), "k == 6", "k == 5"),
        (attribute("float32", 1, options([0.5])), "k == 0.5", "k == 1.5"),
        (attribute("char", 1, options("[a, b]")), "k == 'b'", "k == 'a' and k == 'b'"),
        (attribute("[int8, int32]", -1, WEIGHTS), "dtype(k) == 'int32'", "dtype(k) == 'bool'"),
        (attribute("int8", -1, WEIGHTS), "size(k) == 0", "size(k) < 0"),
        (attribute("int8", -1, WEIGHTS), "rank(k) == 8", "rank(k) == 9"),
        (attribute("int8", -1, WEIGHTS), "k_2 == 0", "k[-9] == 0"),
        (attribute("int8", -1, WEIGHTS), "shape(k) == (2, 3)", "shape(k) == (2, -2)"),
        (attribute("int8", [3, 5], WEIGHTS), "size(k) == 5", "size(k) == 4"),
        (
            attribute("int8", -1, "attribute_dim_range: {k: {max: '=4, =6'}}"),
            "shape(k) == (4, 6)",
            "k_0 == 5 or rank(k) == 1",
        ),
    ],
    ids=lambda text: text[:16],
)
def test_a_call_keeps_within_what_the_spec_declares(can_hold, block, possible, impossible):
    assert (can_hold(block, possible), can_hold(block, impossible)) == (True, False)


@pytest.mark.parametrize(
    ("block", "rule"),
    [
        (attribute("float32", 1), "k < k"),
        (attribute("int8"), "k_0 < k_0"),
        (attribute("int8", 65), "k_0 > 127"),
        (attribute("int8", 1, options([1, 2, 3, 4, 6])), "k * 0.5 > 9"),
        (TYPED, "dtype(y) == 'bool'"),
    ],
    ids=range(5),
)
def test_a_rule_with_no_symbolic_form_counts_as_met(can_hold, block, rule):
    assert can_hold(block, rule)


@pytest.mark.parametrize(
    ("rule", "goal"),
    [
        ("dtype(x) == 'float16'", {"dtypes": {"x": [DType.FLOAT32]}}),
        ("dtype(x) == 'float32'", {"dtypes": {"y": [DType.INT8]}}),
        ("format(x) == 'linear'", {"formats": {"x": Format.HWC}}),
        ("k_0 == 1", {"attributes": {"k": 2}}),
        ("not present(k)", {"present": frozenset("k")}),
    ],
)
def test_a_goal_narrows_the_search(can_hold, rule, goal):
    block = TYPED + "attributes: [k]\nattribute_types: {k: int8}"
    assert (can_hold(block, rule), can_hold(block, rule, **goal)) == (True, False)


def test_the_search_goes_back_on_an_earlier_choice(can_hold):
    block = attribute("int8", 1, options([1, 2, 3]) + "\ninputs: [x]\ninput_dims: {x: 1}")
    assert can_hold(block, "k > 1", "x_0 > k + 4", "x_0 == k + 5 == 8")
    assert not can_hold(block, "k > 1", "x_0 > k + 4", "x_0 < 7")
