"""Decides the obligations of symbolic calls, for every shape in a range.

    checked = check(call)  # whose shapes hold symbol("height")
    for proof in prove(checked.obligations, {"height": (16, 4096)}): ...

Interval arithmetic settles most rules. z3 is imported for the first one that it does not.
"""

from __future__ import annotations

import time
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from checkers.checking import Obligation, check_against
from checkers.expressions import (
    Dim,
    equal,
    evaluate,
    less,
    less_equal,
    negation,
    symbol,
    symbols,
)
from checkers.findings import Code, Finding, Verdict
from checkers.intervals import Interval, Simplifier
from checkers.spec import Bounds

if TYPE_CHECKING:
    from checkers.enumeration import Grid
    from checkers.solver import Solver
    from checkers.value_tables import Tables

DEFAULT_TIME_LIMIT = 10.0
_LOCAL_PARTS = 24
_LOCAL_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Proof:
    obligation: Obligation
    verdict: Verdict
    finding: Finding | None = None
    """None if proved. For a violation it is the concrete checker's, at the counterexample."""
    counterexample: Mapping[str, int] = field(default_factory=dict)
    """A value for every variable: the least for the first, then for the second, and so on."""
    valid: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """Narrower ranges, any one of which makes the rule hold. Each ends at a sharp threshold."""
    reason: str = ""
    """Why it is unproved, or why a smaller counterexample may exist."""


def prove(
    obligations: Iterable[Obligation],
    ranges: Mapping[str, tuple[int, int]],
    assumptions: Iterable[Dim] = (),
    *,
    unknowns: Mapping[str, Interval] | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> tuple[Proof, ...]:
    """One proof for each obligation. `Prover` explains the arguments."""
    prover = Prover(ranges, unknowns=dict(unknowns or {}), time_limit=time_limit)
    return prover.prove(obligations, assumptions)


class Prover:
    """Proves batches of obligations over the same ranges, sharing work and one time limit.

    `ranges` has the inclusive range of each variable: a symbol that can take any value in it.
    Every other symbol is an unknown, such as a size that depends on data, and lies within its
    entry in `unknowns` if it has one. A rule that fails for some value of an unknown is unproved,
    never violated, because that value may not occur. `unknowns` may grow later.

    `time_limit` is the solver's, in seconds. With `tables` over the same ranges, a question with
    few enough cases is answered by trying them all, which is quicker than the solver. For any other
    a sample of cases is tried first.
    """

    def __init__(
        self,
        ranges: Mapping[str, tuple[int, int]],
        *,
        unknowns: dict[str, Interval] | None = None,
        time_limit: float = DEFAULT_TIME_LIMIT,
        tables: Tables | None = None,
    ) -> None:
        self._variables, self._tables = dict(ranges), tables
        intervals = {name: Interval(*ends) for name, ends in ranges.items()}
        self._ranges = ChainMap(intervals, {} if unknowns is None else unknowns)
        for name, (low, high) in self._ranges.items():
            if low > high:
                raise ValueError(f"the range of {name!r} is empty: {low} is above {high}")
        self._simplify = Simplifier(self._ranges)
        self._time_left = time_limit

    def prove(
        self,
        obligations: Iterable[Obligation],
        assumptions: Iterable[Dim] = (),
        *,
        allow_vacuous: bool = False,
    ) -> tuple[Proof, ...]:
        """Considers only the values that make every assumption non-zero.

        If there are none, nothing is proved; or everything is, with `allow_vacuous`.
        """
        given = [truth for truth in dict.fromkeys(map(self._simplify, assumptions)) if truth != 1]
        if given and not allow_vacuous and (reason := self._why_vacuous(given)):
            return tuple(_unproved(obligation, reason) for obligation in obligations)
        return tuple(self._prove(obligation, given) for obligation in obligations)

    def may_be_violated(self, condition: Dim) -> bool:
        """False if `prove` can only prove it or leave it unproved, which this tells at once."""
        return not self._unknowns_in(self._simplify(condition))

    def _unknowns_in(self, holds: Dim) -> list[str]:
        return sorted(symbols(holds) - self._variables.keys())

    def smallest(self, conditions: Iterable[Dim]) -> dict[str, int] | None:
        """The first point that meets every condition. None if there is none, or time ran out."""
        with self._searching(list(conditions)) as search:
            point = search.find()
            return None if point is None else self._completed(search.smallest(1, point))

    def _completed(self, point: Mapping[str, int]) -> dict[str, int]:
        return {name: point.get(name, low) for name, (low, _) in self._variables.items()}

    def _why_vacuous(self, given: list[Dim]) -> str:
        """Empty if some values meet the assumptions."""
        with self._searching(given) as search:
            if search.find() is not None:
                return ""
            return search.gave_up or "no shape meets the assumptions"

    @contextmanager
    def _searching(self, given: list[Dim]) -> Iterator[_Search]:
        start = time.monotonic()
        deadline = start + self._time_left / 2  # one hard rule leaves half to the others
        try:
            yield _Search(
                lambda: self._solver,
                self._ranges,
                self._variables,
                given,
                deadline,
                tries_samples=self._tables is not None,
                tables=self._tables,
            )
        finally:
            self._time_left -= time.monotonic() - start

    def _prove(self, obligation: Obligation, given: list[Dim]) -> Proof:
        holds = self._simplify(obligation.condition)
        if negation(holds) == 0 or 0 in given:
            return Proof(obligation, Verdict.PROVED)
        with self._searching(given) as search:
            if self._holds_locally(holds, search):
                return Proof(obligation, Verdict.PROVED)
            return self._decide(obligation, holds, search)

    def _holds_locally(self, holds: Dim, search: _Search) -> bool:
        """Most rules hold whatever the earlier layers did. Those cost the same at any depth."""
        general = self._simplify.generalise(holds, _LOCAL_PARTS)
        if general is None or search.grid(negation(holds)):
            return False
        deadline = min(search.deadline, time.monotonic() + _LOCAL_SECONDS)
        local = _Search(search.solver, general[1], {}, [], deadline, search.tries_samples)
        return local.find(negation(general[0])) is None and not local.gave_up

    def _decide(self, obligation: Obligation, holds: Dim, search: _Search) -> Proof:
        point = search.find(negation(holds))
        if point is None:
            if search.gave_up:
                return _unproved(obligation, search.gave_up)
            return Proof(obligation, Verdict.PROVED)
        if unknown := self._unknowns_in(holds):
            reason = f"it depends on {', '.join(unknown)}, which only a run can tell"
            return _unproved(obligation, reason)

        point = search.smallest(negation(holds), point)
        reason = search.gave_up and f"a smaller shape may fail too: {search.gave_up}"
        counterexample = self._completed(point)
        finding = self._confirm(obligation, counterexample)
        if finding is None:
            return _unproved(obligation, "the concrete checker did not confirm a counterexample")
        involved = symbols(obligation.condition)
        actual = {name: str(value) for name, value in counterexample.items() if name in involved}
        valid = search.thresholds(holds, counterexample)
        hints = [f"It holds for {Bounds(*ends).format(name)}." for name, ends in valid.items()]
        fix = " ".join((finding.fix, *hints)).strip()
        finding = replace(finding, actual={**actual, **finding.actual}, fix=fix)
        return Proof(obligation, Verdict.VIOLATED, finding, counterexample, valid, reason)

    def _confirm(self, obligation: Obligation, counterexample: dict[str, int]) -> Finding | None:
        """Repeats the violation with neither the solver nor the simplifier."""
        # Within their ranges, any unknowns that the rule mentions make no difference to it.
        values = {
            name: int(min(max(0, low), high))
            for name in symbols(obligation.condition)
            for low, high in [self._ranges.get(name, Interval())]
        } | counterexample
        if evaluate(obligation.condition, values):
            return None
        if obligation.call is None or obligation.spec is None:
            return obligation.finding
        expected = obligation.finding
        for found in check_against(obligation.spec, obligation.call.at(values)).findings:
            if (found.code, found.rule) == (expected.code, expected.rule):
                return found.at(expected.place)
        return None

    @cached_property
    def _solver(self) -> Solver:
        from checkers.solver import Solver

        return Solver()


def _unproved(obligation: Obligation, reason: str) -> Proof:
    finding = Finding(
        Code.UNPROVED,
        f"A rule is left to the run-time check: {reason}.",
        obligation.finding.rule,
        obligation.finding.actual,
        place=obligation.finding.place,
        spec=obligation.finding.spec,
    )
    return Proof(obligation, Verdict.UNPROVED, finding, reason=reason)


@dataclass
class _Search:
    """The questions about one rule. Once `gave_up` is set, finding nothing means nothing."""

    solver: Callable[[], Solver]
    ranges: Mapping[str, Interval]
    variables: Mapping[str, tuple[int, int]]
    assumptions: list[Dim]
    deadline: float
    tries_samples: bool
    tables: Tables | None = None
    gave_up: str = ""

    def grid(self, *conditions: Dim) -> Grid | None:
        if self.tables is None or time.monotonic() >= self.deadline:
            return None
        from checkers.enumeration import grid_of

        return grid_of([*conditions, *self.assumptions], self.variables, self.tables)

    def find(self, *conditions: Dim) -> dict[str, int] | None:
        if grid := self.grid(*conditions):
            return grid.first_solution()
        wanted = [*conditions, *self.assumptions]
        if self.tries_samples and time.monotonic() < self.deadline:
            from checkers.witnesses import find_witness

            if (point := find_witness(wanted, self.ranges)) is not None:
                return point
        from checkers.solver import SolverGaveUpError

        try:
            return self.solver().solve(wanted, self.ranges, self.deadline)
        except SolverGaveUpError as error:
            self.gave_up = str(error)
            return None

    def smallest(self, condition: Dim, point: dict[str, int]) -> dict[str, int]:
        """The first point in the variables' order that meets `condition`, as `point` does."""
        if grid := self.grid(condition):
            return grid.first_solution() or point
        conditions = [condition]
        for name in self.variables:
            if name in point:
                point = self._lower(name, conditions, point)
                conditions.append(equal(symbol(name), point[name]))
        return point

    def _lower(self, name: str, conditions: list[Dim], point: dict[str, int]) -> dict[str, int]:
        """Gallops up from the minimum, so the cost follows the answer and not the range's width."""
        floor, step = self.variables[name][0], 1
        while floor < point[name] and not self.gave_up:
            trial = min(floor + step - 1, (floor + point[name]) // 2)
            if (lower := self.find(*conditions, less_equal(symbol(name), trial))) is None:
                floor, step = trial + 1, 2 * step
            else:
                point = lower
        return point

    def thresholds(self, holds: Dim, failure: Mapping[str, int]) -> dict[str, tuple[int, int]]:
        involved = symbols(holds)
        found = {
            name: self._threshold(name, holds, failure) for name in failure if name in involved
        }
        return {name: ends for name, ends in found.items() if ends and not self.gave_up}

    def _threshold(
        self, name: str, holds: Dim, failure: Mapping[str, int]
    ) -> tuple[int, int] | None:
        """The part of a range where the rule always holds, if the rest fails beside `failure`."""
        variable, (low, high) = symbol(name), self.variables[name]
        beside = [equal(symbol(other), value) for other, value in failure.items() if other != name]
        if above := self.find(holds, *beside, less(failure[name], variable)):
            low = self._lower(name, [holds, *beside], above)[name]
        else:
            high = failure[name] - 1
        inside = less_equal(low, variable), less_equal(variable, high)
        return (low, high) if low <= high and self.find(negation(holds), *inside) is None else None
