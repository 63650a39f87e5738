import itertools

import pytest
from hypothesis import given

from checkers.expressions import (
    Operation,
    choose,
    evaluate,
    less,
    less_equal,
    maximum,
    substitute,
    symbol,
    symbols,
    walk,
)
from tests.checkers.programs import build, points, programs, ranges, run

x, y = symbol("x"), symbol("y")


@given(programs, ranges)
def test_folding_keeps_the_value(program, ranges):
    dim = build(program)
    for point in points(ranges):
        assert evaluate(dim, point) == substitute(dim, point) == run(program, point)


def test_every_pair_of_operations_on_constants():
    constants = (-3, -1, 0, 1, 2, 6)
    for outer, inner, first, second in itertools.product(
        Operation, Operation, constants, constants
    ):
        for program in (outer, (inner, "a", first), second), (outer, second, (inner, first, "a")):
            dim = build(program)
            for point in points({"a": (-4, 4)}):
                assert evaluate(dim, point) == run(program, point), program


def test_operands_that_differ_by_a_constant():
    def shifted(shift, divisor):
        return Operation.FLOOR_DIV, (Operation.SUM, "a", shift), divisor

    operands = list(itertools.starmap(shifted, itertools.product((-2, 0, 1, 4), (-2, 1, 2, 3))))
    for program in itertools.product(Operation, operands, operands):
        dim = build(program)
        assert all(evaluate(dim, at) == run(program, at) for at in points({"a": (-3, 3)})), program
    assert less(x // 2, x // 2 + 1) == 1


def test_python_operators():
    dim = choose(less_equal(x, y), (7 - x) % y, -x // 2 + 3 * y) + 9 // y + 9 % y
    for a, b in itertools.product(range(-4, 5), (-3, 1, 2)):
        expected = ((7 - a) % b if a <= b else -a // 2 + 3 * b) + 9 // b + 9 % b
        assert evaluate(dim, {"x": a, "y": b}) == expected


def test_equal_structure_is_one_object():
    assert (x + 1) * y is (1 + symbol("x")) * y
    assert x - x == 0


def test_an_expression_has_no_truth():
    with pytest.raises(TypeError, match="x < 3"):
        bool(less(x, 3))


def test_strided_layers_stay_one_division():
    dim = x
    for _ in range(5):
        dim = (dim + 2 - 3) // 2 + 1
    assert str(dim) == "(x + 31) // 32"


def test_depth_and_sharing_cost_only_their_size():
    dim = x
    for _ in range(5000):
        dim = maximum(dim + 1, dim - y)
    assert len(list(walk(dim))) == 15_002
    assert evaluate(dim, {"x": 0, "y": 5}) == 5000
    assert symbols(substitute(dim, {"y": 3})) == {"x"}
    assert len(str(dim)) < 500
