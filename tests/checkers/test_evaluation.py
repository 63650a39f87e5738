import json

import pytest

from checkers import Call, Code, DType, Tensor, check, evaluation
from checkers.evaluation import Evaluator, Operand
from checkers.expressions import evaluate, symbol
from checkers.formula_operators import EvaluationError, UndecidedError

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
            holds = all(evaluate(rule.condition, {"n": rows}) for rule in symbolic.obligations)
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


@pytest.mark.verifies("CHK-3")
@pytest.mark.parametrize(
    ("rule", "actual"),
    [
        ("x[-1] < k_0", {"x_1": "4", "k_0": "2"}),
        ("k == shape(x)", {"k": "[2, 5]", "shape(x)": "[6, 4]"}),
        (
            "how == dtype(x) or present(extra)",
            {"how": "add", "dtype(x)": "float16", "present(extra)": "0"},
        ),
        ("alpha > 0 and area < 9", {"alpha": "0.5", "x_0": "6", "x_1": "4", "area": "24"}),
        (
            "sum(twice(2), k_0) < 0",
            {"twice(2)": "4", "k_0": "2", "x_0": "6", "x_1": "4", "sum(4, 2)": "34"},
        ),
        ("twice(1) != twice(1.0)", {"twice(1)": "2", "twice(1.0)": "2.0"}),
        ("all(x[i] > 5 for i in range(2))", {"x_1": "4"}),
    ],
)
def test_a_broken_rule_shows_its_operands_and_its_own_terms(toy, rule, actual):
    block = BLOCK.replace("x_0 * x_1}", "x_0 * x_1, 'sum(a, b)': twice(a) + b + area}")
    [finding] = apply_rule(toy, rule, block=block).findings
    assert finding.actual == actual


def test_an_outermost_all_is_one_rule_for_each_case(toy):
    rule = "all(x[i] > 9 for i in range(2))"
    rules = [finding.rule for finding in apply_rule(toy, rule).findings]
    assert rules == [f"{rule}, at i = 0", f"{rule}, at i = 1"]


@pytest.fixture
def value_of(toy_spec):
    def evaluate_with(text, x=None):
        spec = toy_spec(f"inputs: [x]\ninput_dim_constraints: [{json.dumps(text)}]")
        return Evaluator({}, {"x": x or Operand((3, 4))}).value(spec.rules[0].formula)

    return evaluate_with


@pytest.mark.parametrize(
    ("text", "x", "value"),
    [
        ("x[-2]", None, 3),
        ("all(any(i + j == 2 for j in range(i + 3)) for i in range(3))", None, 1),
        ("all(1 for i in range(x_0))", Operand((4096,)), 1),
        ("(*shape(x),) == shape(x)", Operand((1,) * 4096), 1),
        ("x_0", Operand((2**512 - 1,)), 2**512 - 1),
        ("type_code(x)", Operand((), DType.FLOAT64), -1),
    ],
    ids=range(6),
)
def test_values_at_the_limits(value_of, text, x, value):
    assert value_of(text, x) == value


@pytest.mark.parametrize(
    ("text", "x", "kind", "message"),
    [
        ("x[-3]", None, EvaluationError, "x has no index -3"),
        ("x[2]", None, EvaluationError, "x has no index 2"),
        ("1e999", None, EvaluationError, "a number is not finite"),
        ("x_0", Operand((2**512,)), EvaluationError, "a number has more than 512 bits"),
        ("(shape(x),)", None, EvaluationError, "a list inside a list, and nothing else, takes a *"),
        ("(*shape(x),)", Operand((1,) * 4097), EvaluationError, "a list has more than 4096 items"),
        ("any(i for i in range(4097))", None, UndecidedError, "range(4097) is not bounded by 4096"),
        (
            "any(i for i in range(min(x_0, 4097)))",
            Operand((symbol("n"),)),
            UndecidedError,
            "range(min(n, 4097)) is not bounded by 4096",
        ),
        *(
            (text, Operand(None), UndecidedError, "too little is known of x")
            for text in (
                "x_0",
                "shape(x)",
                "rank(x)",
                "size(x)",
                "dtype(x)",
                "type_code(x)",
                "format(x)",
            )
        ),
        ("x_0", Operand((), elements=(None,)), UndecidedError, "too little is known of x"),
    ],
)
def test_nonsense_is_told_from_what_is_only_unknown(value_of, text, x, kind, message):
    with pytest.raises(EvaluationError) as refusal:
        value_of(text, x)
    assert (refusal.type, str(refusal.value)) == (kind, message)


@pytest.mark.parametrize("count", ["min(x_0, 3)", "min(x_0 > 0, 9999) + 2"])
def test_a_symbolic_count_runs_to_its_bound(value_of, count):
    reaches_two = value_of(f"any(i == 2 for i in range({count}))", Operand((symbol("n"),)))
    assert [evaluate(reaches_two, {"n": n}) for n in (0, 9)] == [0, 1]


@pytest.mark.parametrize(("depth", "ok"), [(97, True), (98, False)])
def test_a_formula_may_be_100_levels_deep(toy, depth, ok):
    chain = ", ".join(f"d{i + 1}: d{i}" for i in range(depth))
    block = f"inputs: [x, y]\ndefinitions: {{d0: 1, {chain}}}\ninput_dim_constraints: [%s]"
    assert apply_rule(toy, f"x_0 and d{depth}", block=block).ok == ok


@pytest.mark.parametrize(("steps", "ok"), [(12, True), (11, False)])
def test_each_term_that_is_evaluated_is_one_step(toy, monkeypatch, steps, ok):
    monkeypatch.setattr(evaluation, "MAX_STEPS", steps)
    assert apply_rule(toy, "not any(0 for i in range(9))").ok == ok
