import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkers.expressions import equal, less, symbol
from checkers.intervals import Interval
from checkers.prove import Prover
from checkers.value_tables import Tables
from checkers.witnesses import find_witness
from tests.checkers.programs import build, points, programs, ranges, run
from tests.checkers.test_prove import claim

a, b = symbol("a"), symbol("b")


@given(st.lists(programs, min_size=1, max_size=3), ranges)
def test_a_witness_is_a_solution_in_range(conditions, ranges):
    intervals = {name: Interval(*ends) for name, ends in ranges.items()}
    found = find_witness(list(map(build, conditions)), intervals)
    solutions = [at for at in points(ranges) if all(run(one, at) for one in conditions)]
    assert found is None or points(ranges)[0] | found in solutions


def test_the_ends_of_different_ranges_are_combined():
    found = find_witness([less(999, a), equal(b, -1)], {"a": Interval(0, 1000)})
    assert found == {"a": 1000, "b": -1}


@pytest.mark.parametrize("condition", [less(a * a * 2, 0), equal(a * b * 4, 0)])
def test_an_overflow_is_no_witness(condition):
    assert find_witness([condition], {"a": Interval(1, 2**40), "b": Interval(1, 2**40)}) is None


@pytest.mark.verifies("CHK-4")
@pytest.mark.parametrize(
    ("holds", "first"),
    [
        (less(a + b, 10**6), {"a": 1, "b": 999_999}),
        (1 - equal(a, b + 77_777), {"a": 77_778, "b": 1}),
    ],
)
def test_the_counterexample_is_the_smallest_whatever_the_sample_holds(holds, first):
    wide = {"a": (1, 10**6), "b": (1, 10**6)}
    tables = Tables({name: Interval(*ends) for name, ends in wide.items()})
    (proof,) = Prover(wide, tables=tables).prove([claim(holds)])
    assert proof.counterexample == first
