"""The symbols of one analysis, with their ranges, and the arithmetic that the ranges simplify."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from fractions import Fraction

import numpy as np

from checkers.expressions import Dim, choose, less_equal, maximum, minimum, symbol
from checkers.intervals import Interval
from checkers.value_tables import Integers, Tables
from safe_plugins.onnx.ir.profile import MAX_EXTENT
from safe_plugins.onnx.shapes.normal_form import NormalForm

_BEYOND = 2**512  # stands for infinity: no finite end of an enclosure is as large
_MAX_JUMPS = 64


class Sizes:
    """A symbol is either a dimension of the profile, or an unknown.

    An unknown stands for a size that the input shapes do not settle. Its range covers every value
    that it can take, and perhaps more. What holds for all of them is proved; what fails for one of
    them is only unproved.
    """

    def __init__(self, ranges: Mapping[str, tuple[int, int]]) -> None:
        self.ranges = {name: Interval(*ends) for name, ends in ranges.items()}
        self.unknowns: dict[str, str] = {}
        """Each unknown, and why it is one."""
        self._from_data: set[str] = set()
        self.tables = Tables(self.ranges)
        self.simplify = NormalForm(self.tables)
        self._by_source: dict[Hashable, Dim] = {}

    def unknown(
        self, reason: str, low: int = 0, high: int = MAX_EXTENT, source: Hashable = None
    ) -> Dim:
        """A new unknown, or the earlier one that has the same `source`."""
        if low >= high:
            return low
        if source in self._by_source:
            return self._by_source[source]
        name = f"?{len(self.unknowns) + 1}"
        while name in self.ranges:
            name += "'"
        self.ranges[name], self.unknowns[name] = Interval(low, high), reason
        if source is not None:
            self._by_source[source] = symbol(name)
        return symbol(name)

    def from_data(self, unknown: Dim) -> Dim:
        """Marks an unknown as one that the user's data may set to any value of its range."""
        self._from_data |= self.tables[unknown].symbols
        return unknown

    def is_attained(self, dim: Dim) -> bool:
        """Whether every value that the ranges allow `dim` is one that some input gives it."""
        return self.tables[dim].symbols & self.unknowns.keys() <= self._from_data

    def reasons(self, *dims: Dim) -> list[str]:
        """Why `dims` are not settled by the input shapes. Empty if they are.

        Data comes first, since no other remedy would settle them, and then the oldest.
        """
        found = {name for dim in dims for name in self.tables[dim].symbols if name in self.unknowns}
        ordered = sorted(found, key=lambda name: (name not in self._from_data, len(name), name))
        return list(dict.fromkeys(self.unknowns[name] for name in ordered))

    def bounds(self, dim: Dim) -> tuple[int, int]:
        """An interval that holds every value of `dim`."""
        if isinstance(dim, int):
            return dim, dim
        low, high = self.tables[self.simplify(dim)].bounds
        return int(max(low, -_BEYOND)), int(min(high, _BEYOND))

    def may_be(self, dim: Dim, value: int) -> bool:
        low, high = self.bounds(dim)
        return low <= value <= high

    def minimum(self, left: Dim, right: Dim) -> Dim:
        return self.simplify(minimum(left, right))

    def maximum(self, left: Dim, right: Dim) -> Dim:
        return self.simplify(maximum(left, right))

    def choose(self, condition: Dim, then: Dim, otherwise: Dim) -> Dim:
        return self.simplify(choose(self.simplify(condition), then, otherwise))

    def either(self, reason: str, first: Dim, second: Dim, source: Hashable = None) -> Dim:
        """A size that is one of two, with no telling which."""
        if self.simplify(first - second) == 0:
            return first
        return self.choose(self.unknown(reason, 0, 1, source), first, second)

    def with_table(self, like: Dim, table: Integers) -> Dim | None:
        """An expression whose table this is, if one is found. It was computed from `like`."""
        names, _, origin = self.tables[like]
        assert origin is not None
        known = self.simplify.with_table(names, table)
        if known is None:
            known = _as_quotient(like, origin, table)
        if known is None and (jumps := np.flatnonzero(np.diff(table))).size <= _MAX_JUMPS:
            (name,) = names
            position = symbol(name) - int(self.ranges[name].low)
            known = int(table[0]) + sum(
                less_equal(at + 1, position) * int(table[at + 1] - table[at])
                for at in jumps.tolist()
            )
        return None if known is None else self.simplify(known)


def _as_quotient(dim: Dim, origin: Integers, table: Integers) -> Dim | None:
    """`(a * dim + b) // c`, if that gives `table`."""
    least, most = origin.argmin(), origin.argmax()
    if least == most or max(np.abs(origin).max(), np.abs(table).max()) > 2**40:
        return None
    slope = Fraction(int(table[most] - table[least]), int(origin[most] - origin[least]))
    for limit in (4, 16, 100, 1000):
        a, c = slope.limit_denominator(limit).as_integer_ratio()
        if abs(a) < 2**20 and np.ptp(offsets := c * table - a * origin) < c:
            return (dim * a + int(offsets.max())) // c
    return None
