"""Tables of values: an expression in one symbol, at every point of that symbol's range.

Nearly every size in a model follows from one input dimension. Its table gives exact bounds, and
shows that two expressions are equal however they are written.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from checkers.expressions import Dim, Operation, fold
from checkers.intervals import Interval, combine

Integers: TypeAlias = NDArray[np.int64]

MAX_LENGTH = 2**16
_MAX_ENTRIES = 2**26  # of all tables together: half a gigabyte


class Summary(NamedTuple):
    symbols: frozenset[str]
    bounds: Interval
    table: Integers | None = None
    """None if there are several symbols or none, or if the range is too wide."""

    @property
    def fits(self) -> bool:
        """Whether every value, and its negation, fits 64 bits."""
        return self.bounds.low > -(2**63) and self.bounds.high < 2**63


class Tables:
    """`ranges` may gain symbols later, but a range never changes."""

    def __init__(self, ranges: Mapping[str, Interval]) -> None:
        self.ranges = ranges
        self._summaries: dict[Dim, Summary] = {}
        self._entries = 0

    def __getitem__(self, dim: Dim) -> Summary:
        return self._summaries.get(dim) or fold(
            dim, _constant, self._symbol, self._combine, self._summaries
        )

    def _symbol(self, name: str) -> Summary:
        low, high = bounds = self.ranges.get(name, Interval())
        summary = Summary(frozenset([name]), bounds)
        if summary.fits and high - low < MAX_LENGTH:
            return self._with_table(summary, int(low) + np.arange(high - low + 1, dtype=np.int64))
        return summary

    def _combine(self, operation: Operation, left: Summary, right: Summary) -> Summary:
        names = left.symbols if right.symbols <= left.symbols else left.symbols | right.symbols
        summary = Summary(names, combine(operation, left.bounds, right.bounds))
        if len(names) != 1 or not summary.fits:
            return summary
        first, second = values_of(left), values_of(right)
        if first is None or second is None:
            return summary
        return self._with_table(summary, on_arrays(operation, first, second))

    def has_room(self, entries: int) -> bool:
        """Counts a new table against the limit on memory."""
        self._entries += entries
        return self._entries <= _MAX_ENTRIES

    def _with_table(self, summary: Summary, table: Integers) -> Summary:
        bounds = Interval(int(table.min()), int(table.max()))
        return Summary(summary.symbols, bounds, table if self.has_room(table.size) else None)


def _constant(value: int) -> Summary:
    return Summary(frozenset(), Interval(value, value) if abs(value) < 2**400 else Interval())


def values_of(summary: Summary) -> Integers | None:
    """The table, or a constant as an array that broadcasts against any table."""
    if not summary.symbols and summary.fits:
        return np.array(summary.bounds.low, np.int64)
    return summary.table


def _floor_div(left: Integers, right: Integers) -> Integers:
    with np.errstate(divide="ignore"):  # gives 0, as `apply` does
        return left // right


def on_arrays(operation: Operation, left: Integers, right: Integers) -> Integers:
    return _ON_ARRAYS[operation](left, right)


_ON_ARRAYS: Mapping[Operation, Callable[[Integers, Integers], Integers]] = {
    Operation.SUM: np.add,
    Operation.PROD: np.multiply,
    Operation.MAX: np.maximum,
    Operation.MIN: np.minimum,
    Operation.SUB: np.subtract,
    Operation.EQUAL: lambda left, right: np.equal(left, right).astype(np.int64),
    Operation.LESS: lambda left, right: np.less(left, right).astype(np.int64),
    Operation.FLOOR_DIV: _floor_div,
    Operation.CEIL_DIV: lambda left, right: -_floor_div(-left, right),
}
