import json
from dataclasses import replace
from random import Random

import pytest

from checkers import Call, Tensor, Weights
from checkers.checking import check_against
from checkers.generation.arguments import Arguments, Slot
from checkers.generation.repair import NON_INTEGER, Repairer
from checkers.generation.sampling import Sampler

BLOCK = """
inputs: [x, y, extra]
inputs_optional: [extra]
input_dims: {x: {min: =1, max: =4}, y: 1, extra: 1}
supported_input_types: {single: {x: float32, y: float32}, half: {x: float16, y: float16}}
supported_formats: {x: {float32: [linear, HWC, CHW32]}}
attributes: [n, m, pair, alpha, mode, w, spare, usual]
attributes_required: [n, m, pair, alpha, mode, w]
attribute_types:
  {n: int32, m: int32, pair: int32, alpha: float32, mode: char, w: [float32, float16],
   spare: int32, usual: int32}
attribute_length: {n: 1, m: 1, pair: 2, alpha: 1, spare: 1, usual: 1}
attribute_options: {n: {min: =-999, max: =999}, alpha: {min: =-9, max: =9}, mode: [avg, max]}
attribute_defaults: {usual: 1}
attribute_dims: {w: 2}
weights: [w]
definitions: {side(axis): "x[axis + 1]"}
input_dim_constraints: [%s]
"""
X, Y = Tensor("float32", (3, 4, 5), "HWC"), Tensor("float32", (6,))
W = Weights("float32", (2, 3))
CALL = Call(
    "Toy", "1", (X, Y), {"n": 7, "m": 10, "pair": (1, 2), "alpha": 0.5, "mode": "avg", "w": W}
)


def changes(spec, call):
    """The arguments in which the call differs from CALL, as text."""
    old, new = Arguments(spec).by_name(CALL), Arguments(spec).by_name(call)
    return ", ".join(
        f"{name} {new.get(name)}" for name in old | new if old.get(name) != new.get(name)
    )


@pytest.fixture
def repair(toy_spec):
    """The changes that are made with a few seeds. None is failure."""

    def force(rule, truth=True, pinned=(("m", 0),), call=CALL, seeds=6):
        spec, found = toy_spec(BLOCK % json.dumps(rule)), set()
        for seed in range(seeds):
            sampler = Sampler(Arguments(spec), Random(seed))
            repairer = Repairer(sampler, call, frozenset(Slot(*slot) for slot in pinned))
            if repairer.force(spec.rules[0].formula, truth):
                codes = [finding.code for finding in check_against(spec, repairer.call).findings]
                assert set(codes) == (set() if truth else {"constraint"})
                found.add(changes(spec, repairer.call))
            else:
                assert repairer.call == call
                found.add(None)
        return found

    return force


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("n == 7", ""),
        ("500 == n", "n 500"),
        ("-n == 500", "n -500"),
        ("n + m == 500", "n 490"),
        ("m + n == 500", "n 490"),
        ("n - m == 500", "n 510"),
        ("m - n == 500", "n -490"),
        ("n * m == 500", "n 50"),
        ("m * n == 500", "n 50"),
        ("n // m == 50", "n 500"),
        ("n // m == -50", "n -491"),
        ("n % m == 3", "n 13"),
        ("(n + 3) % m == 4", "n 11"),
        ("(n + 30) % m == 3", "n 3"),
        ("ceil_div(n, m) == 50", "n 500"),
        ("max(n, m) == 500", "n 500"),
        ("min(m, n) == -500", "n -500"),
        ("(n if m > 1 else y_0) == 500", "n 500"),
        ("(n if m < 1 else y_0) == 500", "y float32[500]"),
        ("(n == 500) + m == 11", "n 500"),
        ("not n != 500", "n 500"),
        ("(n != 500) * m == 0", "n 500"),
        ("all(side(i) == 9 for i in range(2))", "x float32[3, 9, 9] HWC"),
        ("all(all(pair[j] == 9 for j in range(i)) for i in range(2))", "pair (9, 2)"),
        ("n == 500 and y_0 == 9", "y float32[9], n 500"),
        ("m == 3 or n == 500", "n 500"),
        ("m + 490 == n > 0", "n 500"),
        ("n not in (7, 8)", "n 9"),
        ("all(pair[i] == i + 50 for i in range(2))", "pair (50, 51)"),
        ("any(pair[i] * i == 50 for i in range(2))", "pair (1, 50)"),
        ("side(1) == 500", "x float32[3, 4, 500] HWC"),
        ("usual == 500", "usual 500"),
        ("usual_0 == 500", "usual 500"),
        ("pair == (m, 50)", "pair (10, 50)"),
        ("(n, m) == (500, 10)", "n 500"),
        ("n in (500,)", "n 500"),
        ("alpha == 2.5", "alpha 2.5"),
        ("alpha == 3", "alpha 3.0"),
        ("mode == 'max'", "mode max"),
        ("mode != 'avg' and mode in ('max',)", "mode max"),
        ("shape(x) == (7, 8, 9)", "x float32[7, 8, 9] HWC"),
        ("shape(x) == (7, 8)", "x float32[7, 8]"),
        ("rank(x) == 1", "x float32[3]"),
        ("w_1 == 50", "w float32[2, 50]"),
        ("size(w) == 50", "w float32[1, 50]"),
        ("size(x) == 50", "x float32[1, 1, 50] HWC"),
        ("dtype(w) == 'float16'", "w float16[2, 3]"),
        ("dtype(y) == 'float16'", "x float16[3, 4, 5], y float16[6]"),
        ("type_code(y) == 1", "x float16[3, 4, 5], y float16[6]"),
        ("format(x) == 'CHW32'", "x float32[3, 4, 5] CHW32"),
        ("present(spare) and spare == 500", "spare 500"),
        ("present(extra) and extra_0 == 500", "extra float32[500]"),
    ],
)
def test_a_rule_with_one_way_to_meet_it(repair, rule, change):
    assert repair(rule) == {change}


@pytest.mark.parametrize(
    "rule",
    [
        *("n == 7", "n < 500", "500 > n", "n > -500", "n", "m == 10 and n == 7", "1 < n < 500"),
        *(
            "n == 7 or y_0 == 6",
            "all(x[i] > 1 for i in range(3))",
            "any(pair[i] for i in range(2))",
        ),
        *("n MULTIPLE_OF 7", "n in (7, 8)", "shape(x) == (3, 4, 5)", "pair == (1, 2)"),
        *("alpha < 3.0", "alpha > -3.0", "alpha == 0.5", "rank(x) == 3", "not present(spare)"),
        *("dtype(x) == 'float32'", "format(x) == 'HWC'", "dtype(w) == dtype(x)"),
    ],
)
def test_a_rule_is_broken_and_nothing_else(repair, rule):
    assert None not in repair(rule, truth=False, seeds=3)


@pytest.mark.parametrize(
    ("rule", "pinned"),
    [
        ("m == 3", [("m", 0)]),
        ("n == 1000", []),
        ("n == 500 and m == 3", [("m", 0)]),
        ("alpha == 9.5", []),
        ("alpha == 2.5", [("alpha", NON_INTEGER)]),
        ("alpha_0 == 2", []),
        ("spare == 1", []),
        ("pair == (1, 2, 3)", []),
        ("rank(x) == 5", []),
        ("shape(x) == (1, 1, 1, 1, 1)", []),
        ("rank(x) == 4", [("x", 0)]),
        ("not present(y)", []),
        ("dtype(w) == 'int8'", []),
        ("dtype(x) == 'int8'", []),
        ("dtype(x) == 'float16'", [("y", NON_INTEGER)]),
        ("type_code(x) == 50", []),
        ("format(x) == 'HWC8'", []),
        ("any(i == 5 for i in range(2))", []),
    ],
)
def test_what_cannot_be_met_leaves_the_call_as_it_was(repair, rule, pinned):
    assert repair(rule, pinned=pinned, seeds=2) == {None}


def test_a_pinned_extent_keeps_neither_its_neighbours_nor_other_ranks(repair):
    assert repair("shape(x) == (3, 9, 5)", pinned=[("x", 0), ("x", 2)]) == {
        "x float32[3, 9, 5] HWC"
    }
    assert None not in repair("rank(x) == 4", pinned=[("y", 0)])


def test_something_optional_can_be_removed(repair):
    call = replace(CALL, inputs=(X, Y, Y))
    assert repair("not present(extra)", call=call) == {""}


def test_a_rule_may_need_several_terms_moved(repair):
    assert None not in repair("min(n, y_0, x_0, x_1) == 500")


def test_a_product_is_rounded_up_to_reach_its_target(repair):
    assert None not in repair("n * m >= 505") | repair("m * n >= 505")


@pytest.mark.parametrize(("rule", "edge"), [("n > 100", "n 101"), ("n < -100", "n -101")])
def test_an_inequality_is_met_at_its_edge_and_further_inside(repair, rule, edge):
    found = repair(rule, seeds=12)
    assert {edge} < found
    assert None not in found


@pytest.mark.parametrize(
    ("rule", "values"),
    [("alpha > 4.0", {5.0, 8.0}), ("alpha < -4.0", {-5.0, -8.0}), ("0.0 < alpha < 0.25", {0.125})],
)
def test_a_real_is_moved_by_one_or_by_a_factor_of_two(repair, rule, values):
    assert repair(rule, seeds=12) - {None} == {f"alpha {value}" for value in values}


def test_a_list_is_made_to_differ_by_its_order_or_by_one(repair):
    assert repair("pair != (1, 2)", seeds=20) == {"pair (2, 1)", "pair (2, 2)", "pair (1, 3)"}
