import itertools
import math

import pytest
from hypothesis import given

from checkers.expressions import Operation, evaluate, maximum, symbol, symbols
from checkers.intervals import Interval, Simplifier, enclose
from tests.checkers.programs import build, points, programs, ranges, run


@given(programs, ranges)
def test_simplifying_keeps_the_value_within_the_ranges(program, ranges):
    simpler = Simplifier(ranges)(build(program))
    assert all(evaluate(simpler, point) == run(program, point) for point in points(ranges))


@pytest.mark.parametrize("operation", Operation)
def test_every_operation_on_every_kind_of_interval(operation):
    ends = (-math.inf, -3, -1, 0, 1, 4, math.inf)
    intervals = [(a, b) for a in ends[:-1] for b in ends[1:] if a <= b]
    values = (-(10**30), -5, -3, -2, -1, 0, 1, 2, 4, 5, 10**30)
    for left, right in itertools.product(intervals, intervals):
        low, high = enclose(build((operation, "a", "b")), {"a": left, "b": right})
        inside = ([v for v in values if of[0] <= v <= of[1]] for of in (left, right))
        for a, b in itertools.product(*inside):
            assert low <= run((operation, a, b), {}) <= high, (operation, left, right)


def test_what_the_ranges_settle_is_removed():
    x = symbol("x")
    assert Simplifier({"x": Interval(1, 9)})(maximum(x, 1) + x // 10) is x


def test_repeated_squaring_is_given_up():
    dim = symbol("x")
    for _ in range(200):
        dim = dim * dim
    assert enclose(dim, {"x": Interval(2, 3)}).high == math.inf


@pytest.mark.parametrize("operation", Operation)
def test_the_bounds_of_one_operation_are_reached(operation):
    """A divisor that may not be positive is the exception."""
    intervals = [(-5, -2), (-2, 3), (0, 0), (1, 1), (1, 3), (3, 3), (3, 7)]
    for left, right in itertools.product(intervals, intervals):
        if right[0] > 0 or "DIV" not in operation.name:
            ranges, program = {"a": left, "b": right}, (operation, "a", "b")
            values = [run(program, point) for point in points(ranges)]
            assert enclose(build(program), ranges) == (min(values), max(values)), ranges


@pytest.mark.parametrize(
    ("program", "ranges", "bounds"),
    [
        ((Operation.PROD, "a", "b"), {"a": (0, 0)}, (0, 0)),
        ((Operation.FLOOR_DIV, "a", 2), {}, (-math.inf, math.inf)),
        ((Operation.FLOOR_DIV, "a", "b"), {"a": (2, 9), "b": (0, 3)}, (0, 9)),
        ((Operation.FLOOR_DIV, "a", "b"), {"a": (2, 9), "b": (-1, 3)}, (-9, 9)),
        ("a", {"a": (-(2**400), 2**400)}, (-(2**400), 2**400)),
        ("a", {"a": (-(2**400) - 1, 2**400 + 1)}, (-math.inf, math.inf)),
    ],
)
def test_bounds_at_zero_and_far_away(program, ranges, bounds):
    assert enclose(build(program), ranges) == bounds


def test_a_memo_carries_bounds_from_one_call_to_the_next():
    x, memo = symbol("x"), {}
    enclose(x, {"x": Interval(1, 2)}, memo)
    assert enclose(x + 1, {}, memo) == (2, 3)


@pytest.mark.parametrize(
    ("size", "below"),
    [(1, [(1, 3), (2, 12)]), (2, [(1, 3), (1, 6)]), (3, [(1, 3), (1, 6)]), (4, [(1, 2), (1, 3)])],
)
def test_a_generalisation_has_a_symbol_for_each_part_below_it(size, below):
    x, y = symbol("x"), symbol("y")
    simplifier = Simplifier({"x": Interval(1, 3), "y": Interval(1, 2)})
    general, stand_ins = simplifier.generalise(x * y * 2 - x, size)
    assert (symbols(general), sorted(stand_ins.values())) == (set(stand_ins), below)
    assert simplifier.generalise(x * y * 2 - x, 5) is None
