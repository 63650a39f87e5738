import math
import time

import pytest
import z3

from checkers.expressions import equal, less, maximum, minimum, symbol
from checkers.intervals import Interval
from checkers.solver import Solver, SolverGaveUpError

pytestmark = pytest.mark.usefixtures("quick_solver")

a, b = symbol("a"), symbol("b")


@pytest.mark.parametrize(
    ("condition", "ranges", "answer"),
    [
        (less(a, 3), {"a": Interval(low=2)}, {"a": 2}),
        (less(3, a), {"a": Interval(high=4), "b": Interval(0, 0)}, {"a": 4}),
        (less(a, 2), {"a": Interval(low=2)}, None),
        (a, {"a": Interval(0, 1)}, {"a": 1}),
        (equal(a * 3, -21), {}, {"a": -7}),
        (1, {}, {}),
    ],
)
def test_an_answer_lies_within_the_ranges(condition, ranges, answer):
    assert Solver().solve([condition], ranges, math.inf) == answer


@pytest.mark.parametrize("divisor", [-2, -1, 0, 1, 2])
def test_division_rounds_down_and_by_zero_gives_zero(divisor):
    conditions = [equal(a, 7), equal(b, divisor), equal(a // b, symbol("c"))]
    assert Solver().solve(conditions, {}, math.inf)["c"] == (7 // divisor if divisor else 0)


def test_a_false_condition_takes_no_time():
    assert Solver().solve([less(a, b), 0], {}, -math.inf) is None


@pytest.mark.verifies("CHK-5")
def test_a_question_is_left_open_at_the_deadline():
    with pytest.raises(SolverGaveUpError, match=r"^the time limit was reached$"):
        Solver().solve([less(a, b)], {}, time.monotonic())


@pytest.mark.parametrize(
    ("reason", "seconds", "error", "message"),
    [
        ("incomplete", 1000, SolverGaveUpError, "^the solver cannot decide it$"),
        ("timeout", 0.005, SolverGaveUpError, "^the time limit was reached$"),
        ("interrupted from keyboard", 1000, KeyboardInterrupt, "^$"),
    ],
)
def test_an_unknown_answer_is_no_answer(monkeypatch, reason, seconds, error, message):
    """z3 gives these only by chance, so its answer is staged, and the clock is stopped."""
    monkeypatch.setattr(z3.Solver, "check", lambda _: z3.unknown)
    monkeypatch.setattr(z3.Solver, "reason_unknown", lambda _: reason)
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    with pytest.raises(error, match=message):
        Solver().solve([less(minimum(a, b), maximum(a, b))], {}, seconds)
