import itertools

import pytest
from hypothesis import given

from checkers.expressions import (
    Operation,
    all_of,
    any_of,
    ceil_div,
    choose,
    equal,
    evaluate,
    less,
    less_equal,
    maximum,
    minimum,
    substitute,
    symbol,
    symbols,
    truth,
    walk,
)
from tests.checkers.programs import build, points, programs, ranges, run

x, y = symbol("x"), symbol("y")


@given(programs, ranges)
def test_folding_keeps_the_value(program, ranges):
    dim = build(program)
    for point in points(ranges):
        assert evaluate(dim, point) == substitute(dim, point) == run(program, point)


@pytest.mark.parametrize("outer", Operation)
def test_every_pair_of_operations_on_constants(outer):
    constants = (-3, -1, 0, 1, 2, 6)
    for inner, first, second in itertools.product(Operation, constants, constants):
        for program in (outer, (inner, "a", first), second), (outer, second, (inner, first, "a")):
            dim = build(program)
            for point in points({"a": (-4, 4)}):
                assert evaluate(dim, point) == run(program, point), program


@pytest.mark.parametrize("operation", Operation)
def test_operands_that_differ_by_a_constant(operation):
    def shifted(shift, divisor):
        return Operation.FLOOR_DIV, (Operation.SUM, "a", shift), divisor

    operands = list(itertools.starmap(shifted, itertools.product((-2, 0, 1, 4), (-2, 1, 2, 3))))
    for program in itertools.product([operation], operands, operands):
        dim = build(program)
        assert all(evaluate(dim, at) == run(program, at) for at in points({"a": (-3, 3)})), program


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


small = less(x, 3)


@pytest.mark.parametrize(
    ("dim", "simplest"),
    [
        (lambda: x * 0 + x // 0 + ceil_div(x, 0), 0),
        (lambda: ceil_div(x, 1), x),
        (lambda: less(x // 2, x // 2 + 1), 1),
        (lambda: x + 5 - x, 5),
        (lambda: minimum(x + 1, x), x),
        (lambda: maximum(x - 1, x), x),
        (lambda: x * 6 // 6, x),
        (lambda: all_of([small, 1, 7]), small),
        (lambda: any_of([small, 0]), small),
        (lambda: all_of([small, 0]) + any_of([]), 0),
        (lambda: any_of([small, 1]) * all_of([]), 1),
        (lambda: choose(small, x, x), x),
    ],
)
def test_what_needs_no_operation_has_none(dim, simplest):
    assert dim() == simplest


@pytest.mark.parametrize(
    ("dim", "text"),
    [
        (lambda: (x - 1) * (y + 1) - x, "((x - 1) * (y + 1)) - x"),
        (lambda: equal(x * -2, maximum(x + y, 1)), "(x * -2) == max(x + y, 1)"),
        (lambda: ceil_div(x, 4) // 2, "(x + 3) // 8"),
        (lambda: x * 6 // 2, "x * 3"),
        (lambda: less_equal(x, 2), "x < 3"),
        (lambda: less_equal(2, x), "1 < x"),
        (lambda: x * y * y * y * y * y * y, "((((... * y) * y) * y) * y) * y"),
    ],
)
def test_an_expression_as_text(dim, text):
    assert str(dim()) == text


@pytest.mark.parametrize(
    ("dim", "is_its_own_truth"),
    [
        (lambda: small * equal(y, 0), True),
        (lambda: maximum(small, less(y, 0)), True),
        (lambda: minimum(small, y), False),
        (lambda: minimum(y, small), False),
        (lambda: small + less(y, 0), False),
        (lambda: 2, False),
    ],
)
def test_a_truth_value_is_0_or_1(dim, is_its_own_truth):
    assert (truth(dim()) == dim()) == is_its_own_truth
    for point in points({"x": (2, 3), "y": (-1, 1)}):
        assert evaluate(truth(dim()), point) == bool(evaluate(dim(), point))


def test_the_operations_have_tensorrts_numbers():
    names = "SUM PROD MAX MIN SUB EQUAL LESS FLOOR_DIV CEIL_DIV"
    assert [Operation(number).name for number in range(9)] == names.split()


def test_substituting_leaves_other_symbols_alone():
    assert substitute(x * y, {"x": 2}) is y * 2


@pytest.mark.parametrize("read", [evaluate, substitute])
def test_a_memo_carries_values_from_one_call_to_the_next(read):
    memo = {}
    assert read(x * x, {"x": 3}, memo) == 9
    assert read(x * x + y, {"y": 1}, memo) == 10


def test_a_walk_gives_each_expression_once():
    assert list(walk(x * x + 1, y, x, 5)) == [x * x + 1, x * x, x, y]


@pytest.mark.parametrize(("connect", "deciding"), [(all_of, 0), (any_of, 1)])
def test_a_connective_stops_at_the_term_that_decides_it(connect, deciding):
    terms = iter([1 - deciding, less(symbol("n"), 3), deciding, "unread"])
    assert (connect(terms), list(terms)) == (deciding, ["unread"])
    assert connect([]) == 1 - deciding
