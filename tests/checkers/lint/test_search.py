import math

import pytest

from checkers.lint.search import Search, Wish

pytestmark = pytest.mark.usefixtures("quick_solver")

BLOCK = """
inputs: [x, y, free]
input_dims: {x: {min: =2, max: =3}, y: 1}
input_dim_range: {x: {min: =2, max: =9}}
max_elements: 1
supported_input_types:
  single: {x: float32, y: float32}
  half: {x: float16, y: float16, free: int8}
supported_formats: {x: {float32: [linear, HWC]}}
attributes: &all [byte, pair, few, many, alpha, half, mode, open, long, wide, w, table, row]
attributes_required: *all
attribute_types:
  {byte: int8, pair: int32, few: int32, many: int32, alpha: float32, half: float32, mode: char,
   open: int32, long: int8, wide: int8, w: [float32, float16], table: float32, row: float32}
attribute_length:
  {byte: 1, pair: [1, 2], few: 1, many: 1, alpha: 1, half: 1, long: 64, wide: 65, row: [3, 5]}
attribute_options:
  pair: {min: "=1, =5"}
  few: [1, 2, 3, 4]
  many: [1, 2, 3, 4, 6]
  half: [0.5]
  mode: [avg, max]
attribute_dim_range: {table: {max: "=4, =6"}}
weights: [w, row]
"""


@pytest.fixture
def can_hold(toy_spec):
    def search(*rules):
        spec = toy_spec(f"{BLOCK}input_dim_constraints: {list(rules)}")
        return Search(spec, math.inf).exists(spec.rules, Wish())

    return search


@pytest.mark.parametrize(
    ("possible", "impossible"),
    [
        ("x_1 == 9", "x_1 == 10"),
        ("rank(x) == 3", "rank(x) == 4"),
        ("rank(free) == 8", "rank(free) == 9"),
        ("dtype(x) == dtype(y) == 'float16'", "dtype(x) != dtype(y)"),
        ("format(x) == 'HWC'", "format(x) == 'HWC' and rank(x) == 2"),
        ("byte == 127", "byte == 128"),
        ("byte == -128", "byte == -129"),
        ("pair == (1, 5)", "pair == (1, 4)"),
        ("size(pair) == 1", "size(pair) == 3"),
        ("few * 0.5 == 2", "few * 0.5 == 3"),
        ("many == 6", "many == 5"),
        ("half == 0.5", "half == 1.5"),
        ("mode == 'max'", "mode == 'max' and mode == 'avg'"),
        ("long_63 == 127", "long_63 == 128"),
        ("dtype(w) == 'float16'", "dtype(w) == 'int8'"),
        ("size(w) == 0", "size(w) < 0"),
        ("rank(w) == 8", "rank(w) == 9"),
        ("w_2 == 0", "w_2 < 0"),
        ("shape(w) == (2, 2)", "shape(w) == (2, -2)"),
        ("shape(table) == (4, 6)", "table_0 == 5 or rank(table) == 1"),
        ("size(row) == 5", "size(row) == 4"),
    ],
)
def test_a_call_keeps_within_what_the_spec_declares(can_hold, possible, impossible):
    assert (can_hold(possible), can_hold(impossible)) == (True, False)


@pytest.mark.parametrize(
    "rule",
    ["alpha < alpha", "open_0 < open_0", "wide_0 > 127", "many * 0.5 > 9", "dtype(free) == 'bool'"],
)
def test_a_rule_with_no_symbolic_form_counts_as_met(can_hold, rule):
    assert can_hold(rule)


def test_the_search_goes_back_on_an_earlier_choice(can_hold):
    assert can_hold("few > 1", "x_0 > few + 4", "x_0 == few + 5 == 9")
    assert not can_hold("few > 1", "x_0 > few + 4", "x_0 < 7")
