"""Looks for a solution at the ends of the ranges and around zero, where most of them lie.

This is far quicker than a call of the solver. Finding nothing shows nothing.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from random import Random

import numpy as np

from checkers.expressions import Dim, fold, symbols
from checkers.intervals import Interval, enclose
from checkers.value_tables import Integers, on_arrays

_POINTS = 512
_LARGEST = 2**31  # of the values tried, so that few products overflow


def find_witness(
    conditions: Sequence[Dim], ranges: Mapping[str, Interval]
) -> dict[str, int] | None:
    """Values in range that make every condition non-zero, if one of a fixed sample does."""
    random, columns = Random(0), {}
    for name in sorted(symbols(*conditions)):
        low, high = ranges.get(name, Interval())
        low, high = max(low, -_LARGEST), min(high, _LARGEST)
        if low > high:
            return None
        values = np.clip([low, -1, 0, 1, 2, high, high, high], low, high).astype(np.int64)
        columns[name] = values[np.frombuffer(random.randbytes(_POINTS), np.uint8) % values.size]
    holds, known = np.ones(_POINTS, bool), dict[Dim, Integers]()
    with np.errstate(over="ignore"):
        for condition in conditions:
            holds &= fold(condition, _constant, columns.__getitem__, on_arrays, known) != 0
    point = {name: int(column[holds.argmax()]) for name, column in columns.items()}
    return point if _meets(conditions, point) else None


def _constant(value: int) -> Integers:
    return np.array([min(max(value, -(2**63)), 2**63 - 1)], np.int64)


def _meets(conditions: Sequence[Dim], point: Mapping[str, int]) -> bool:
    """The sample was computed in 64 bits, which may have overflowed. Intervals never do."""
    ranges = {name: Interval(value, value) for name, value in point.items()}
    known: dict[Dim, Interval] = {}
    enclosures = (enclose(condition, ranges, known) for condition in conditions)
    return all(low > 0 or high < 0 for low, high in enclosures)
