import ast
import itertools
import operator

import pytest

from checkers.expressions import evaluate, symbol
from checkers.formula_operators import (
    EvaluationError,
    UndecidedError,
    calculate,
    call_function,
    compare,
)

COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
n = symbol("n")


@pytest.mark.parametrize("sign", COMPARISONS)
def test_comparisons_are_pythons(sign):
    for left, right in itertools.product((1, 2, 1.0, 1.5), repeat=2):
        assert compare(sign, left, right) == COMPARISONS[sign](left, right)
    for value in 1, 2, 3:
        assert evaluate(compare(sign, n, 2), {"n": value}) == COMPARISONS[sign](value, 2)


@pytest.mark.parametrize(
    ("left", "sign", "right", "value"),
    [
        (1, ast.Add, 0.5, 1.5),
        (0.5, ast.Sub, 2, -1.5),
        (0.5, ast.Mult, 3, 1.5),
        (3, ast.Div, 2, 1.5),
        (3, ast.Div, 0, 0.0),
        (-7, ast.FloorDiv, 2, -4),
        (-7, ast.Mod, 3, 2),
    ],
)
def test_arithmetic(left, sign, right, value):
    assert repr(calculate(sign, left, right)) == repr(value)


@pytest.mark.parametrize(
    ("left", "sign", "right", "truth"),
    [
        ((1, 2), ast.Eq, (1, 2), 1),
        ((1, 2), ast.Eq, (1, 3), 0),
        ((1, 2), ast.Eq, (1, 2, 3), 0),
        ("a", ast.Eq, "b", 0),
        ("a", ast.In, ("b", "a"), 1),
        (1, ast.In, (), 0),
        (1, ast.NotIn, (2, 3), 1),
    ],
)
def test_lists_and_text(left, sign, right, truth):
    assert compare(sign, left, right) == truth


@pytest.mark.parametrize(
    ("left", "sign", "right", "message"),
    [
        (1, ast.In, 2, "1 and 2 cannot be compared in this way"),
        ("a", ast.Lt, "b", "'a' is not an integer"),
        ("a", ast.Eq, 1, "'a' is not an integer"),
        (1, ast.Eq, "a", "'a' is not an integer"),
        (1, ast.Eq, (1,), "(1,) is not an integer"),
        ((1,), ast.Lt, (2,), "(1,) is not an integer"),
        ("a", ast.Lt, 0.5, "'a' is not a number"),
        (4.0, ast.Is, 2, "4.0 is not an integer"),
    ],
)
def test_operands_of_the_wrong_kind(left, sign, right, message):
    with pytest.raises(EvaluationError) as refusal:
        compare(sign, left, right)
    assert (refusal.type, str(refusal.value)) == (EvaluationError, message)


def test_functions_of_reals():
    assert (call_function("min", [2, 0.5]), call_function("max", [2, 0.5])) == (0.5, 2)
    with pytest.raises(EvaluationError, match="not an integer"):
        call_function("ceil_div", [2, 0.5])
    with pytest.raises(UndecidedError, match=r"^it mixes a symbolic dimension with real numbers$"):
        call_function("min", [n, 0.5])
