import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkers.enumeration import grid_of
from checkers.expressions import equal, less, symbol
from checkers.intervals import Interval
from checkers.prove import Prover, prove
from checkers.value_tables import MAX_LENGTH, Tables
from tests.checkers.programs import NAMES, build, points, programs, ranges, run
from tests.checkers.test_prove import claim

h, w = symbol("h"), symbol("w")


def tables_of(ranges):
    return Tables({name: Interval(*ends) for name, ends in ranges.items()})


@given(programs, ranges)
def test_a_table_has_every_value_and_exact_bounds(program, ranges):
    names, bounds, table = tables_of(ranges)[build(program)]
    values = [run(program, point) for point in points(ranges)]
    assert bounds.low <= min(values) and max(values) <= bounds.high  # noqa: PT018
    if len(names) == 1:
        (name,), first = names, points(ranges)[0]
        along = [run(program, first | point) for point in points({name: ranges[name]})]
        assert (table.tolist(), bounds) == (along, (min(values), max(values)))


@pytest.mark.parametrize(
    ("dim", "high"), [(h * 2**62, 2), (h * h * h * h // 2**40, 60000), (h, MAX_LENGTH + 1)]
)
def test_there_is_no_table_that_could_overflow_or_is_too_long(dim, high):
    assert tables_of({"h": (1, high)})[dim].table is None


@pytest.mark.verifies("CHK-4")
@given(st.lists(programs, min_size=1, max_size=3), ranges)
def test_the_first_solution_is_that_of_brute_force(conditions, ranges):
    found = grid_of(map(build, conditions), NAMES, tables_of(ranges)).first_solution()
    solutions = [at for at in points(ranges) if all(run(one, at) for one in conditions)]
    assert (found is not None and points(ranges)[0] | found) == (bool(solutions) and solutions[0])


@given(programs, ranges)
def test_tables_change_no_proof(program, ranges):
    obligations = [claim(build(program))]
    assert Prover(ranges, tables=tables_of(ranges)).prove(obligations) == prove(obligations, ranges)


def test_values_that_no_condition_tells_apart_are_one_case():
    tables = tables_of({"h": (1, 4096), "w": (1, 4096)})
    grid = grid_of([less(300, (h // 32) * (w // 32)), equal(h % 2, 1)], "hw", tables)
    assert [axis.size for axis in grid.axes.values()] == [128, 129]
    assert grid.first_solution() == {"h": 97, "w": 101 * 32}
    assert grid_of([equal(h * w, h + w + 7)], "hw", tables) is None
