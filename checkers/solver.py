"""Finds integers that make dimension expressions true. Only this module knows z3."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping

import z3

from checkers.expressions import Dim, Operation, fold, symbols
from checkers.intervals import Interval


class SolverGaveUpError(Exception):
    """The question stays open. The message says why."""


class Solver:
    """Answers many questions about expressions, and translates each shared part once."""

    def __init__(self) -> None:
        self._context = z3.Context()
        self._terms: dict[Dim, z3.ExprRef] = {}
        self._variables: dict[str, z3.ArithRef] = {}

    def solve(
        self, conditions: Iterable[Dim], ranges: Mapping[str, Interval], deadline: float
    ) -> dict[str, int] | None:
        """Values in range that make every condition non-zero, or None if there are none.

        `deadline` is a reading of `time.monotonic`.
        """
        conditions = list(conditions)
        if 0 in conditions:
            return None
        if time.monotonic() >= deadline:
            raise SolverGaveUpError("the time limit was reached")
        solver = z3.SimpleSolver(ctx=self._context)
        solver.add([_as_bool(self._term(condition)) for condition in conditions])
        names = sorted(symbols(*conditions))
        for name in names:
            low, high = ranges.get(name, Interval())
            if isinstance(low, int):
                solver.add(self._variables[name] >= low)
            if isinstance(high, int):
                solver.add(self._variables[name] <= high)
        solver.set(timeout=int(min(max(1000 * (deadline - time.monotonic()), 1), 2**31 - 1)))
        answer = solver.check()
        if answer == z3.unsat:
            return None
        if answer == z3.sat:
            model = solver.model()
            return {name: model.eval(self._variables[name], True).as_long() for name in names}
        if solver.reason_unknown() == "interrupted from keyboard":
            raise KeyboardInterrupt
        if time.monotonic() >= deadline - 0.01:
            raise SolverGaveUpError("the time limit was reached")
        raise SolverGaveUpError("the solver cannot decide it")

    def _term(self, dim: Dim) -> z3.ExprRef:
        def constant(value: int) -> z3.ExprRef:
            return z3.IntVal(value, self._context)

        return fold(dim, constant, self._variable, _combine, self._terms)

    def _variable(self, name: str) -> z3.ExprRef:
        # Numbered, because z3 would cut a name at a NUL and so merge two dimensions.
        variable = z3.Int(len(self._variables), self._context)
        return self._variables.setdefault(name, variable)


def _as_bool(term: z3.ExprRef) -> z3.BoolRef:
    return term if isinstance(term, z3.BoolRef) else term != 0


def _as_int(term: z3.ExprRef) -> z3.ArithRef:
    return z3.If(term, 1, 0, term.ctx) if isinstance(term, z3.BoolRef) else term


def _combine(operation: Operation, left: z3.ExprRef, right: z3.ExprRef) -> z3.ExprRef:
    """Truth values stay Boolean where they can, which keeps conditionals linear."""
    match operation, left, right:
        case Operation.MIN | Operation.PROD, z3.BoolRef(), z3.BoolRef():
            return z3.And(left, right)
        case Operation.MAX, z3.BoolRef(), z3.BoolRef():
            return z3.Or(left, right)
        case (Operation.PROD, z3.BoolRef() as test, factor) | (
            Operation.PROD,
            factor,
            z3.BoolRef() as test,
        ):
            return z3.If(test, factor, 0)
    return _on_integers(operation, _as_int(left), _as_int(right))


def _on_integers(operation: Operation, left: z3.ArithRef, right: z3.ArithRef) -> z3.ExprRef:
    match operation:
        case Operation.SUM:
            return left + right
        case Operation.PROD:
            return left * right
        case Operation.MAX:
            return z3.If(left < right, right, left)
        case Operation.MIN:
            return z3.If(left < right, left, right)
        case Operation.SUB:
            return left - right
        case Operation.EQUAL:
            return left == right
        case Operation.LESS:
            return left < right
        case Operation.FLOOR_DIV:
            return _floor_div(left, right)
        case Operation.CEIL_DIV:
            return -_floor_div(-left, right)


def _floor_div(left: z3.ArithRef, right: z3.ArithRef) -> z3.ArithRef:
    """z3 rounds down only for a positive divisor, and leaves division by zero open."""
    if isinstance(right, z3.IntNumRef) and right.as_long() > 0:
        return left / right
    return z3.If(right > 0, left / right, z3.If(right < 0, -left / -right, 0))
