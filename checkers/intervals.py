"""Interval arithmetic: cheap, sound bounds on an expression."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from checkers.expressions import (
    Compound,
    Dim,
    Expr,
    Operation,
    Symbol,
    apply,
    fold,
    substitute,
    symbol,
)

# Larger ends are given up, so that repeated squaring stays cheap and no float overflows.
_HUGE = 2**400


class Interval(NamedTuple):
    """Inclusive. Each end is an exact integer or an infinity."""

    low: int | float = -inf
    high: int | float = inf


def enclose(
    dim: Dim, ranges: Mapping[str, Interval], memo: dict[Dim, Interval] | None = None
) -> Interval:
    """An interval that holds every value of `dim`. Symbols without a range are unbounded."""
    return fold(
        dim,
        lambda value: _widen(value, value),
        lambda name: _widen(*ranges.get(name, Interval())),
        combine,
        memo,
    )


def combine(operation: Operation, left: Interval, right: Interval) -> Interval:
    """An interval that holds the result of one operation."""
    return _widen(*_combine(operation, left, right))


def _widen(low: int | float, high: int | float) -> Interval:
    return Interval(
        -inf if low < -_HUGE else min(low, _HUGE), inf if high > _HUGE else max(high, -_HUGE)
    )


def _combine(operation: Operation, left: Interval, right: Interval) -> Interval:
    match operation:
        case Operation.SUM:
            return Interval(left.low + right.low, left.high + right.high)
        case Operation.SUB:
            return Interval(left.low - right.high, left.high - right.low)
        case Operation.PROD:
            corners = [a * b if a and b else 0 for a in left for b in right]
            return Interval(min(corners), max(corners))
        case Operation.MAX:
            return Interval(max(left.low, right.low), max(left.high, right.high))
        case Operation.MIN:
            return Interval(min(left.low, right.low), min(left.high, right.high))
        case Operation.LESS:
            return Interval(int(left.high < right.low), int(left.low < right.high))
        case Operation.EQUAL:
            overlap = left.low <= right.high and right.low <= left.high
            return Interval(int(left.low == left.high == right.low == right.high), int(overlap))
        case Operation.FLOOR_DIV:
            return _floor_div(left, right)
        case Operation.CEIL_DIV:
            return _negated(_floor_div(_negated(left), right))


def _negated(interval: Interval) -> Interval:
    return Interval(-interval.high, -interval.low)


def _floor_div(left: Interval, right: Interval) -> Interval:
    if right.low <= 0:
        largest = max(abs(left.low), abs(left.high))
        return Interval(0 if min(left.low, right.low) >= 0 else -largest, largest)
    # A divisor beyond every finite dividend gives the same quotients as an infinite one.
    divisors = (right.low, min(right.high, 2 * _HUGE))
    corners = [a if abs(a) == inf else a // b for a in left for b in divisors]
    return Interval(min(corners), max(corners))


class Simplifier:
    """Rewrites expressions to simpler ones that have the same value within fixed ranges."""

    def __init__(self, ranges: Mapping[str, Interval]) -> None:
        self._ranges = ranges
        self._intervals: dict[Dim, Interval] = {}
        self._simplified: dict[Dim, Dim] = {}

    def __call__(self, dim: Dim) -> Dim:
        return fold(dim, int, lambda name: self._pin(symbol(name)), self._apply, self._simplified)

    def generalise(self, dim: Dim, size: int) -> tuple[Dim, dict[str, Interval]] | None:
        """The topmost `size` parts of `dim`, over new symbols that stand for what lies below.

        The result takes every value that `dim` does, and perhaps more. None if nothing is cut off.
        """
        parts = [dim]
        for count, part in enumerate(parts):  # breadth first: the list grows as it is read
            if count < size and isinstance(part, Compound):
                parts += dict.fromkeys(
                    one
                    for one in (part.left, part.right)
                    if isinstance(one, Expr) and one not in parts
                )
        if len(parts) <= size:
            return None
        cut = parts[size:] + [part for part in parts[:size] if isinstance(part, Symbol)]
        stand_ins: dict[Dim, Dim] = {part: symbol(str(index)) for index, part in enumerate(cut)}
        ranges = {str(index): self._enclose(part) for index, part in enumerate(cut)}
        return substitute(dim, {}, stand_ins), ranges

    def _enclose(self, dim: Dim) -> Interval:
        return enclose(dim, self._ranges, self._intervals)

    def _pin(self, dim: Dim) -> Dim:
        low, high = self._enclose(dim)
        return int(low) if low == high else dim

    def _apply(self, operation: Operation, left: Dim, right: Dim) -> Dim:
        if operation in (Operation.MIN, Operation.MAX):
            for lesser, greater in (left, right), (right, left):
                if self._enclose(lesser).high <= self._enclose(greater).low:
                    return lesser if operation is Operation.MIN else greater
        return self._pin(apply(operation, left, right))
