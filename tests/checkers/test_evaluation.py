import json

import pytest

from checkers import Call, Code, Tensor, check
from checkers.expressions import evaluate, symbol

BLOCK = """
inputs: [x, x_mask, extra]
inputs_optional: [extra]
attributes: [k, alpha, how]
attribute_types: {k: int32, alpha: float32, how: char}
attribute_length: {k: 2, alpha: 1}
attribute_defaults: {k: [2, 5], alpha: 0.5, how: add}
definitions: {twice(n): 2 * n, area: x_0 * x_1}
input_dim_constraints: [%s]
"""


def apply_rule(toy, rule, rows=6, block=BLOCK):
    inputs = (Tensor("float16", (rows, 4)), Tensor("int32", (9,)))
    return check(Call("Toy", "1", inputs), toy(block % json.dumps(rule)))


@pytest.mark.parametrize(
    "rule",
    [
        "x_0 MULTIPLE_OF 3 and not x_0 MULTIPLE_OF 4",
        "x_mask_0 == 9",
        "x[-1] == x_1 == 4",
        "k_1 == k[1] == 5 and k == (2, 5)",
        "-x_0 // 4 == -2 and -x_0 % 4 == 2 and ceil_div(x_0, 4) == 2",
        "x_0 // (x_0 - 6) == 0 and x_0 > 5",
        "5 < x_0 <= 6 and x_0 >= 6 and x_0 != 7",
        "min(x_0, 9, 7) == 6 and max(x_0, 2) == 6",
        "(10 if x_0 > 5 else 20) == 10",
        "x_0 in (2, 6) and x_0 not in (1, 3)",
        "twice(area) == 48 == 2 * size(x)",
        "shape(x) == (6, 4) and shape(x) != shape(x_mask) and rank(x) == 2",
        "(1, *shape(x)) == (1, 6, 4)",
        "dtype(x) == 'float16' and type_code(x) == 1 and format(x) == 'linear'",
        "not present(extra) or extra_0 == 0",
        "0.25 < alpha < 1 and alpha * 4 == 2 and 1 / alpha == 2 and min(alpha, 1) == 0.5",
        "how == 'add'",
        "any(i == 5 for i in range(min(x_0, 8)))",
        "all(i < 6 for i in range(min(x_0, 8)))",
    ],
)
def test_a_true_rule_holds_and_its_negation_does_not(toy, rule):
    for text, is_true in (rule, True), (f"not ({rule})", False):
        expected = [] if is_true else [Code.CONSTRAINT]
        assert [finding.code for finding in apply_rule(toy, text).findings] == expected
        symbolic = apply_rule(toy, text, symbol("n"))
        assert Code.UNPROVED not in [finding.code for finding in symbolic.findings]
        for rows in 3, 6, 7:
            holds = all(evaluate(of.condition, {"n": rows}) for of in symbolic.obligations)
            assert (symbolic.ok and holds) == apply_rule(toy, text, rows).ok


@pytest.mark.parametrize(
    ("rule", "rows", "reason"),
    [
        ("x_5 == 1", 6, "x has no index 5"),
        ("1e308 * 10 > 0", 6, "not finite"),
        ("how + 1 == 2", 6, "'add' is not an integer"),
        ("present(extra) or extra_0 == 1", 6, "extra is absent"),
        ("all(i >= 0 for i in range(x_0))", symbol("n"), "not bounded"),
        ("x_0 * alpha < 3", symbol("n"), "real numbers"),
        ("x[x_0] == 1", symbol("n"), "symbolic"),
        ("any(any(i < 0 for i in range(4000)) for j in range(4000))", 6, "steps"),
    ],
)
def test_a_rule_that_cannot_be_decided_does_not_pass(toy, rule, rows, reason):
    checked = apply_rule(toy, rule, rows)
    [finding] = checked.findings
    assert (checked.ok, finding.code) == (False, Code.UNPROVED)
    assert reason in finding.message


@pytest.mark.parametrize(("step", "reason"), [("d{0}(n) + 1", "levels"), ("d{0}(n * n)", "bits")])
def test_chains_of_definitions_are_bounded(toy, step, reason):
    chain = ", ".join(f"d{i + 1}(n): {step.format(i)}" for i in range(500))
    block = BLOCK.replace("twice(n): 2 * n", f"d0(n): n, {chain}")
    [finding] = apply_rule(toy, "d500(x_0) > 0", block=block).findings
    assert reason in finding.message
