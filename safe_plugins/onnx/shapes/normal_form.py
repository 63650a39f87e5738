"""Writes equal sizes alike, so that most of what a node needs is seen to hold without a search.

A size is a sum of products of atoms. An atom is a symbol, or any other operation on sizes. Atoms in
one symbol are compared by their tables: `h + (7 - h % 7) % 7` becomes 7 times an atom, and a later
division by 7 cancels.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from checkers.expressions import Compound, Dim, Operation, apply, fold, is_truth, product, symbol
from checkers.value_tables import Integers, Tables

_MAX_PARTS = 32  # of a sum or a product; a longer one is an atom


class _Sum(NamedTuple):
    terms: Mapping[Dim, int]
    """Each with its coefficient."""
    constant: int


class _Product(NamedTuple):
    coefficient: int
    factors: Counter[Dim]


class _Atom(NamedTuple):
    dim: Dim
    first: int
    direction: int
    """The first entry of its table, and the sign of the first change."""


class Quotient(NamedTuple):
    numerator: Dim
    denominator: Dim
    cancelled: list[Dim]
    """The common factors. The quotient is kept only where none of them is zero."""


class NormalForm:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._normal: dict[Dim, Dim] = {}
        self._ages: dict[Dim, int] = {}
        # How each size was put together, which `apply` may have hidden.
        self._sums: dict[Dim, _Sum] = {}
        self._products: dict[Dim, _Product] = {}
        self._atoms: dict[tuple[frozenset[str], bytes], _Atom] = {}
        self._truths: dict[tuple[frozenset[str], bytes], Dim] = {}

    def __call__(self, dim: Dim) -> Dim:
        """An expression with the same value throughout the ranges."""
        if isinstance(dim, int):
            return dim
        found = self._normal.get(dim)
        if found is None:
            found = fold(dim, int, lambda name: self._atom(symbol(name)), self._apply, self._normal)
        return found

    def cancel(self, above: Dim, below: Dim, *, if_nonzero: bool = False) -> Quotient:
        """Divides both by their common factors, or only by those that are never zero."""
        (top, tops), (bottom, bottoms) = self._factors(self(above)), self._factors(self(below))
        common = tops & bottoms
        if if_nonzero:
            common = Counter({one: n for one, n in common.items() if not self._may_be_zero(one)})
        tops, bottoms = tops - common, bottoms - common
        for divisor in list(bottoms.elements()):
            if dividend := self._multiples(tops, divisor):
                scale, rest = self._factors(self._atom(self._product(1, dividend) // divisor))
                top, tops = top * scale, tops - dividend + rest
                bottoms -= Counter([divisor])
        shared = math.gcd(top, bottom) or 1
        numerator = self._product(top // shared, tops)
        return Quotient(numerator, self._product(bottom // shared, bottoms), list(common))

    def with_table(self, names: frozenset[str], table: Integers) -> Dim | None:
        """A size that has these values, if it is a linear function of a known atom."""
        if table.min() == table.max():
            return int(table[0])
        step, steps = _steps(table)
        atom = self._atoms.get((names, steps))
        if atom is None:
            return None
        scale = step * atom.direction
        return self._build({atom.dim: scale}, int(table[0]) - scale * atom.first)

    def _apply(self, operation: Operation, left: Dim, right: Dim) -> Dim:
        if isinstance(left, int) and isinstance(right, int):
            return apply(operation, left, right)
        match operation:
            case Operation.SUM | Operation.SUB:
                result = self._add([(left, 1), (right, 1 if operation is Operation.SUM else -1)])
            case Operation.PROD:
                result = self._multiply(left, right)
            case Operation.FLOOR_DIV:
                result = self._divide(left, right)
            case Operation.CEIL_DIV:
                result = self._multiply(self._divide(self._multiply(left, -1), right), -1)
            case Operation.MIN | Operation.MAX:
                result = self._extreme(operation, left, right)
            case Operation.EQUAL | Operation.LESS:
                result = self._compare(operation, left, right)
        low, high = self._tables[result].bounds
        return int(low) if low == high else self._normal.setdefault(result, result)

    def _terms(self, dim: Dim) -> _Sum:
        if isinstance(dim, int):
            return _Sum({}, dim)
        return self._sums.setdefault(dim, _Sum({dim: 1}, 0))

    def _factors(self, dim: Dim) -> _Product:
        if isinstance(dim, int):
            return _Product(dim, Counter())
        return self._products.get(dim) or _Product(1, Counter([dim]))

    def _age(self, dim: Dim) -> int:
        return self._ages.setdefault(dim, len(self._ages))

    def _may_be_zero(self, dim: Dim) -> bool:
        low, high = self._tables[dim].bounds
        return low <= 0 <= high

    def _collect(self, weighted: Iterable[tuple[Dim, int]]) -> _Sum:
        terms: dict[Dim, int] = defaultdict(int)
        constant = 0
        for dim, weight in weighted:
            parts, offset = self._terms(dim)
            constant += weight * offset
            for term, coefficient in parts.items():
                terms[term] += weight * coefficient
        return _Sum({term: weight for term, weight in terms.items() if weight}, constant)

    def _add(self, weighted: Iterable[tuple[Dim, int]]) -> Dim:
        terms, constant = self._collect(weighted)
        if len(terms) < 2:
            return self._build(terms, constant)
        products = [(self._factors(term), weight) for term, weight in terms.items()]
        common = reduce(Counter.__and__, (factors for (_, factors), _ in products))
        if common:
            rest = self._add(
                (self._product(scale, factors - common), weight)
                for (scale, factors), weight in products
            )
            merged = [self._multiply(self._product(1, common), rest)]
        else:
            groups: dict[object, dict[Dim, int]] = defaultdict(dict)
            for term, weight in terms.items():
                names, _, table = self._tables[term]
                groups[term if table is None else names][term] = weight
            merged = [
                self._atom(self._format(group, 0)) if len(group) > 1 else self._build(group, 0)
                for group in groups.values()
            ]
        return self._build(*self._collect((part, 1) for part in (*merged, constant)))

    def _format(self, terms: Mapping[Dim, int], constant: int) -> Dim:
        total: Dim = 0
        for term in sorted(terms, key=lambda term: (terms[term] < 0, self._age(term))):
            weight = terms[term]
            total = total + term * weight if weight > 0 else total - term * -weight
        return total + constant

    def _build(self, terms: Mapping[Dim, int], constant: int) -> Dim:
        total = self._format(terms, constant)
        if isinstance(total, int) or total in self._sums or len(terms) > _MAX_PARTS:
            return total
        self._sums[total] = _Sum(terms, constant)
        if len(terms) == 1 and not constant:
            ((term, weight),) = terms.items()
            scale, factors = self._factors(term)
            self._products[total] = _Product(weight * scale, factors)
        elif (shared := math.gcd(*terms.values(), constant)) > 1:
            reduced = {term: weight // shared for term, weight in terms.items()}
            scale, factors = self._factors(self._build(reduced, constant // shared))
            self._products[total] = _Product(shared * scale, factors)
        return total

    def _multiply(self, left: Dim, right: Dim) -> Dim:
        (first, firsts), (second, seconds) = self._factors(left), self._factors(right)
        if firsts.total() + seconds.total() > _MAX_PARTS:
            return left * right
        return self._product(first * second, firsts + seconds)

    def _product(self, coefficient: int, factors: Counter[Dim]) -> Dim:
        base = product(sorted(factors.elements(), key=self._age))
        if factors.total() > 1 and not isinstance(base, int):
            self._products.setdefault(base, _Product(1, factors))
        return self._build(*self._collect([(base, coefficient)]))

    def _multiples(self, factors: Counter[Dim], divisor: Dim) -> Counter[Dim]:
        """Those of `factors` in the divisor's symbol, if it always divides their product."""
        names, _, divisors = self._tables[divisor]
        if divisors is None or not divisors.all():
            return Counter()
        alike = Counter(
            {one: n for one, n in factors.items() if self._tables[one].symbols == names}
        )
        dividends = self._tables[self._product(1, alike)].table
        return Counter() if dividends is None or (dividends % divisors).any() else alike

    def _divide(self, left: Dim, right: Dim) -> Dim:
        left, right, _ = self.cancel(left, right, if_nonzero=True)
        if not isinstance(right, int) or right <= 0:
            return self._atom(left // right)
        terms, constant = self._terms(left)
        whole = [(term, weight // right) for term, weight in terms.items() if weight % right == 0]
        rest = {term: weight for term, weight in terms.items() if weight % right}
        fraction = self._atom(self._build(rest, constant % right) // right)
        return self._add([*whole, (fraction, 1), (constant // right, 1)])

    def _gap(self, left: Dim, right: Dim) -> tuple[float, float]:
        """Bounds on `left - right`."""
        first, second = self._tables[left], self._tables[right]
        low, high = first.bounds.low - second.bounds.high, first.bounds.high - second.bounds.low
        if low > 0 or high < 0 or first.symbols.isdisjoint(second.symbols):
            return low, high
        closer = self._tables[self._add([(left, 1), (right, -1)])].bounds
        return max(low, closer.low), min(high, closer.high)

    def _in_order(self, left: Dim, right: Dim) -> tuple[Dim, Dim]:
        return (left, right) if self._age(left) < self._age(right) else (right, left)

    def _extreme(self, operation: Operation, left: Dim, right: Dim) -> Dim:
        for outer, inner in (left, right), (right, left):
            match outer:
                case Compound(same, one, other) if same is operation and inner in (one, other):
                    return outer
        if not (is_truth(left) and is_truth(right)):
            low, high = self._gap(left, right)
            if low >= 0 or high <= 0:
                return left if (low >= 0) == (operation is Operation.MAX) else right
        return self._atom(apply(operation, *self._in_order(left, right)))

    def _compare(self, operation: Operation, left: Dim, right: Dim) -> Dim:
        low, high = self._gap(left, right)
        if operation is Operation.LESS:
            is_settled = high < 0 or low >= 0
            return int(high < 0) if is_settled else self._atom(apply(operation, left, right))
        if low > 0 or high < 0 or low == high:
            return int(low == 0)
        if not isinstance(left, int) and not isinstance(right, int):
            left, right, _ = self.cancel(left, right, if_nonzero=True)
        return self._atom(apply(operation, *self._in_order(left, right)))

    def _atom(self, dim: Dim) -> Dim:
        """`dim` in terms of the oldest atom that differs from it only in scale and offset."""
        names, (low, high), table = self._tables[dim]
        if low == high:
            return int(low)
        if table is None or high - low >= 2**63:
            return dim
        if is_truth(dim):
            return self._truths.setdefault((names, table.astype(bool).tobytes()), dim)
        step, steps = _steps(table)
        size = abs(step)
        self._atoms.setdefault(
            (names, steps), _Atom(dim // size, int(table[0]) // size, step // size)
        )
        found = self.with_table(names, table)
        assert found is not None
        return found


def _steps(table: Integers) -> tuple[int, bytes]:
    """A table that is not constant, as its unit and its distances from its first entry in those."""
    offsets = table - table[0]
    step = int(np.gcd.reduce(offsets) * np.sign(offsets[(offsets != 0).argmax()]))
    return step, (offsets // step).tobytes()
