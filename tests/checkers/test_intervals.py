import itertools
import math

from hypothesis import given

from checkers.expressions import Operation, evaluate, maximum, symbol
from checkers.intervals import Interval, Simplifier, enclose
from tests.checkers.programs import build, points, programs, ranges, run


@given(programs, ranges)
def test_simplifying_keeps_the_value_within_the_ranges(program, ranges):
    simpler = Simplifier(ranges)(build(program))
    assert all(evaluate(simpler, point) == run(program, point) for point in points(ranges))


def test_every_operation_on_every_kind_of_interval():
    ends = (-math.inf, -3, -1, 0, 1, 4, math.inf)
    intervals = [(a, b) for a in ends[:-1] for b in ends[1:] if a <= b]
    values = (-(10**30), -5, -3, -2, -1, 0, 1, 2, 4, 5, 10**30)
    for operation, left, right in itertools.product(Operation, intervals, intervals):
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
