"""The symbols of one analysis, with their ranges, and the arithmetic that the ranges simplify."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from checkers.expressions import (
    Compound,
    Dim,
    Operation,
    choose,
    maximum,
    minimum,
    symbol,
    symbols,
)
from checkers.intervals import Interval, enclose
from safe_plugins.onnx.profile import MAX_EXTENT

Bounds = tuple[int, int]

_BEYOND = 2**512  # stands for infinity: no finite end of an enclosure is as large


class Sizes:
    """A symbol is either a dimension of the profile, or an unknown.

    An unknown stands for a size that the input shapes do not settle. Its range covers every value
    that it can take, and perhaps more. What holds for all of them is proved; what fails for one of
    them is only unproved.
    """

    def __init__(self, ranges: Mapping[str, Bounds]) -> None:
        self.ranges = {name: Interval(*ends) for name, ends in ranges.items()}
        self.unknowns: dict[str, str] = {}
        """Each unknown, and why it is one."""
        self._bounds: dict[Dim, Interval] = {}
        self._simplest: dict[Dim, Dim] = {}

    def unknown(self, reason: str, low: int = 0, high: int = MAX_EXTENT) -> Dim:
        if low >= high:
            return low
        name = f"?{len(self.unknowns) + 1}"
        while name in self.ranges:
            name += "'"
        self.ranges[name], self.unknowns[name] = Interval(low, high), reason
        return symbol(name)

    def reasons(self, *dims: Dim) -> list[str]:
        """Why `dims` are not settled by the input shapes. Empty if they are."""
        found = sorted(symbols(*dims) & self.unknowns.keys(), key=lambda name: (len(name), name))
        return list(dict.fromkeys(self.unknowns[name] for name in found))

    def bounds(self, dim: Dim) -> Bounds:
        """An interval that holds every value of `dim`."""
        if isinstance(dim, int):
            return dim, dim
        low, high = enclose(dim, self.ranges, self._bounds)
        return int(max(low, -_BEYOND)), int(min(high, _BEYOND))

    def may_be(self, dim: Dim, value: int) -> bool:
        low, high = self.bounds(dim)
        return low <= value <= high

    def simplify(self, dim: Dim) -> Dim:
        """`dim` with like terms collected, and as an integer if it has only one value."""
        if isinstance(dim, int):
            return dim
        if dim not in self._simplest:
            collected = _collect(dim)
            low, high = self.bounds(collected)
            self._simplest[dim] = low if low == high else collected
        return self._simplest[dim]

    def minimum(self, left: Dim, right: Dim) -> Dim:
        low, high = self.bounds(self.simplify(left - right))
        return left if high <= 0 else right if low >= 0 else minimum(left, right)

    def maximum(self, left: Dim, right: Dim) -> Dim:
        low, high = self.bounds(self.simplify(left - right))
        return left if low >= 0 else right if high <= 0 else maximum(left, right)

    def choose(self, condition: Dim, then: Dim, otherwise: Dim) -> Dim:
        return choose(self.simplify(condition), then, otherwise)

    def either(self, reason: str, first: Dim, second: Dim) -> Dim:
        """A size that is one of two, with no telling which."""
        if first == second:
            return first
        ends = (*self.bounds(first), *self.bounds(second))
        return self.unknown(reason, min(ends), max(ends))


def _collect(dim: Dim) -> Dim:
    """Flattens sums, so that `x + (y - x)` becomes `y`."""
    terms: Counter[Dim] = Counter()
    constant = 0
    pending = [(dim, 1)]
    while pending:
        part, weight = pending.pop()
        match part:
            case int():
                constant += weight * part
            case Compound(Operation.SUM, left, right):
                pending += [(right, weight), (left, weight)]
            case Compound(Operation.SUB, left, right):
                pending += [(right, -weight), (left, weight)]
            case Compound(Operation.PROD, left, int(factor)):
                pending.append((left, weight * factor))
            case _:
                terms[part] += weight
    total: Dim = 0
    for term, weight in sorted(terms.items(), key=lambda entry: entry[1] < 0):
        total = total + term * weight if weight >= 0 else total - term * -weight
    return total + constant
