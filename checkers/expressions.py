"""Dimension expressions: TensorRT's nine operations over unbounded integers.

A `Dim` is an `int` or an `Expr`. Constants fold to plain integers, so concrete shapes are the
constant case of symbolic ones. A truth value is a `Dim` that is 0 or 1. Every operation is total:
division by zero gives 0.

Equal structure means the same object. `==` and `hash` therefore take constant time and say nothing
about values; `equal` and `less` build comparisons. Nothing here recurses on an expression's depth.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from functools import reduce
from threading import Lock
from typing import NoReturn, TypeAlias, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Operation(IntEnum):
    """The numbers are those of TensorRT's DimensionOperation."""

    SUM = 0
    PROD = 1
    MAX = 2
    MIN = 3
    SUB = 4
    EQUAL = 5
    LESS = 6
    FLOOR_DIV = 7
    CEIL_DIV = 8


class Expr:
    """A dimension that depends on symbols: a `Symbol` or a `Compound`."""

    __slots__ = ("__weakref__",)

    def __add__(self, other: Dim) -> Dim:
        return apply(Operation.SUM, self, other)

    def __mul__(self, other: Dim) -> Dim:
        return apply(Operation.PROD, self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Dim) -> Dim:
        return apply(Operation.SUB, self, other)

    def __rsub__(self, other: Dim) -> Dim:
        return apply(Operation.SUB, other, self)

    def __neg__(self) -> Dim:
        return 0 - self

    def __floordiv__(self, other: Dim) -> Dim:
        return apply(Operation.FLOOR_DIV, self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return apply(Operation.FLOOR_DIV, other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - other // self * self

    def __bool__(self) -> NoReturn:
        raise TypeError(f"the truth of {self} depends on its symbols")

    def __repr__(self) -> str:
        return _format(self, depth=5)


Dim: TypeAlias = int | Expr


class Symbol(Expr):
    """A free dimension, made by `symbol`. Its name is opaque text."""

    __slots__ = __match_args__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name


class Compound(Expr):
    """One operation on two dimensions, made by `apply`."""

    __slots__ = __match_args__ = ("operation", "left", "right", "is_truth")

    def __init__(self, operation: Operation, left: Dim, right: Dim) -> None:
        self.operation, self.left, self.right = operation, left, right
        self.is_truth: bool = operation in (Operation.EQUAL, Operation.LESS) or (
            operation in (Operation.MIN, Operation.MAX, Operation.PROD)
            and is_truth(left)
            and is_truth(right)
        )


_symbols: WeakValueDictionary[str, Symbol] = WeakValueDictionary()
_compounds: WeakValueDictionary[tuple[Operation, Dim, Dim], Compound] = WeakValueDictionary()
_interning = Lock()

_ON_INTEGERS: Mapping[Operation, Callable[[int, int], int]] = {
    Operation.SUM: operator.add,
    Operation.PROD: operator.mul,
    Operation.MAX: max,
    Operation.MIN: min,
    Operation.SUB: operator.sub,
    Operation.EQUAL: lambda left, right: int(left == right),
    Operation.LESS: lambda left, right: int(left < right),
    Operation.FLOOR_DIV: lambda left, right: left // right if right else 0,
    Operation.CEIL_DIV: lambda left, right: -(-left // right) if right else 0,
}
_COMMUTATIVE = {Operation.SUM, Operation.PROD, Operation.MAX, Operation.MIN, Operation.EQUAL}


def symbol(name: str) -> Symbol:
    """The free dimension of this name. Dimensions with one name are equal."""
    with _interning:
        return _symbols.setdefault(name, Symbol(name))


def is_truth(dim: Dim) -> bool:
    """Whether `dim` is 0 or 1 by construction."""
    return dim.is_truth if isinstance(dim, Compound) else dim in (0, 1)


def apply(operation: Operation, left: Dim, right: Dim) -> Dim:
    """One operation, folded where its value or a simpler form is known."""
    if not isinstance(left, Expr):
        if not isinstance(right, Expr):
            return _ON_INTEGERS[operation](int(left), int(right))
        if operation in _COMMUTATIVE:
            left, right = right, left
    if (known := _compounds.get((operation, left, right))) is not None:
        return known
    simpler = _simplify(operation, left, right)
    if simpler is not None:
        return simpler
    with _interning:
        return _compounds.setdefault((operation, left, right), Compound(operation, left, right))


def _simplify(operation: Operation, left: Dim, right: Dim) -> Dim | None:
    """Identities of all integers, chosen to keep a chain of strided layers at one division."""
    match operation, left, right:
        case (Operation.SUM, _, 0) | (Operation.PROD | Operation.FLOOR_DIV, _, 1):
            return left
        case (Operation.PROD | Operation.FLOOR_DIV | Operation.CEIL_DIV, _, 0):
            return 0
        case Operation.SUB, _, int(amount):
            return left + -amount
        case Operation.CEIL_DIV, _, int(divisor) if divisor > 0:
            return (left + (divisor - 1)) // divisor
        case Operation.MIN | Operation.MAX, _, 0 | 1 if is_truth(left):
            return left if right == (operation is Operation.MIN) else right
        case _, Expr(), Expr() if (gap := _gap(left, right)) is not None:
            if operation in (Operation.SUB, Operation.LESS, Operation.EQUAL):
                return apply(operation, gap, 0)
            if operation in (Operation.MIN, Operation.MAX):
                return left if apply(operation, gap, 0) == gap else right
        case _, Compound(inner, base, int(first)), int(second):
            return _merge_constants(operation, inner, base, first, second)
    return None


def _gap(left: Dim, right: Dim) -> int | None:
    """`left - right`, where their forms show that it is constant."""
    divisor = 1
    match left, right:
        case Compound(Operation.FLOOR_DIV, a, int(by)), Compound(Operation.FLOOR_DIV, b, also):
            if by == also:
                left, right, divisor = a, b, by
    (base, shift), (other_base, other_shift) = _split_shift(left), _split_shift(right)
    gap, remainder = divmod(shift - other_shift, divisor)
    return gap if base is other_base and not remainder else None


def _split_shift(dim: Dim) -> tuple[Dim, int]:
    match dim:
        case Compound(Operation.SUM, base, int(shift)):
            return base, shift
    return dim, 0


def _merge_constants(
    outer: Operation, inner: Operation, base: Dim, first: int, second: int
) -> Dim | None:
    """A simpler form of `outer(inner(base, first), second)`."""
    match outer, inner:
        case Operation.SUM | Operation.PROD | Operation.MIN | Operation.MAX, _ if outer is inner:
            return apply(outer, base, apply(outer, first, second))
        case Operation.SUM, Operation.FLOOR_DIV:
            return (base + first * second) // first if _absorbs_shift(base) else None
        case Operation.FLOOR_DIV, Operation.FLOOR_DIV if first > 0 and second > 0:
            return base // (first * second)
        case Operation.FLOOR_DIV, Operation.PROD if first % second == 0:
            return base * (first // second)
    return None


def _absorbs_shift(dim: Dim) -> bool:
    """Whether adding a constant to `dim` cannot start another merge further down."""
    return not (isinstance(dim, Compound) and dim.operation is Operation.FLOOR_DIV)


def floor_div(left: Dim, right: Dim) -> Dim:
    return apply(Operation.FLOOR_DIV, left, right)


def ceil_div(left: Dim, right: Dim) -> Dim:
    return apply(Operation.CEIL_DIV, left, right)


def modulo(left: Dim, right: Dim) -> Dim:
    """The remainder of `floor_div`, with the divisor's sign."""
    return left - floor_div(left, right) * right


def maximum(first: Dim, *others: Dim) -> Dim:
    return reduce(lambda left, right: apply(Operation.MAX, left, right), others, first)


def minimum(first: Dim, *others: Dim) -> Dim:
    return reduce(lambda left, right: apply(Operation.MIN, left, right), others, first)


def product(factors: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for factor in factors:
        result = result * factor
    return result


def equal(left: Dim, right: Dim) -> Dim:
    return apply(Operation.EQUAL, left, right)


def less(left: Dim, right: Dim) -> Dim:
    return apply(Operation.LESS, left, right)


def less_equal(left: Dim, right: Dim) -> Dim:
    return less(left - 1, right) if isinstance(left, int) else less(left, right + 1)


def negation(dim: Dim) -> Dim:
    return equal(dim, 0)


def truth(dim: Dim) -> Dim:
    """1 where `dim` is not zero."""
    return dim if is_truth(dim) else negation(negation(dim))


def all_of(conditions: Iterable[Dim]) -> Dim:
    """Stops at the first that is false, so that earlier terms can guard later ones."""
    return _connect(Operation.MIN, conditions, decisive=0)


def any_of(conditions: Iterable[Dim]) -> Dim:
    return _connect(Operation.MAX, conditions, decisive=1)


def _connect(operation: Operation, conditions: Iterable[Dim], decisive: int) -> Dim:
    result: Dim = 1 - decisive
    for condition in conditions:
        if isinstance(condition, Expr):
            result = apply(operation, result, truth(condition))
        elif bool(condition) == decisive:
            return decisive
    return result


def choose(condition: Dim, then: Dim, otherwise: Dim) -> Dim:
    if then == otherwise:
        return then
    return truth(condition) * then + negation(condition) * otherwise


def fold(
    dim: Dim,
    constant: Callable[[int], T],
    variable: Callable[[str], T],
    combine: Callable[[Operation, T, T], T],
    memo: dict[Dim, T] | None = None,
) -> T:
    """Rebuilds `dim` bottom-up in another domain, visiting each shared part once.

    Pass one `memo` to several calls to share the work between them.
    """
    done = {} if memo is None else memo
    pending = [dim]
    while pending:
        top = pending.pop()
        if top in done:
            continue
        if isinstance(top, Symbol):
            done[top] = variable(top.name)
        elif not isinstance(top, Compound):
            done[top] = constant(operator.index(top))  # type: ignore[arg-type]
        elif top.left in done and top.right in done:
            done[top] = combine(top.operation, done[top.left], done[top.right])
        else:
            pending += (top, top.right, top.left)
    return done[dim]


def substitute(dim: Dim, values: Mapping[str, Dim], memo: dict[Dim, Dim] | None = None) -> Dim:
    """`dim` with the named symbols replaced."""

    def replace(name: str) -> Dim:
        return values[name] if name in values else symbol(name)

    return fold(dim, int, replace, apply, memo)


def evaluate(dim: Dim, values: Mapping[str, int], memo: dict[Dim, int] | None = None) -> int:
    """The value of `dim`. A symbol that `values` lacks is a KeyError."""

    def compute(operation: Operation, left: int, right: int) -> int:
        return _ON_INTEGERS[operation](left, right)

    return fold(dim, int, values.__getitem__, compute, memo)


def walk(*dims: Dim) -> Iterator[Expr]:
    """Each distinct expression inside `dims`, once."""
    seen: set[Expr] = set()
    pending = list(reversed(dims))
    while pending:
        top = pending.pop()
        if isinstance(top, Expr) and top not in seen:
            seen.add(top)
            yield top
            if isinstance(top, Compound):
                pending += (top.right, top.left)


def symbols(*dims: Dim) -> frozenset[str]:
    """The names on which `dims` depend."""
    return frozenset(part.name for part in walk(*dims) if isinstance(part, Symbol))


_INFIX = {
    Operation.SUM: "+",
    Operation.PROD: "*",
    Operation.SUB: "-",
    Operation.EQUAL: "==",
    Operation.LESS: "<",
    Operation.FLOOR_DIV: "//",
}


def _format(dim: Dim, depth: int, nested: bool = False) -> str:
    """Text for people. Written out in full, a shared expression can be exponentially long."""
    if isinstance(dim, Symbol):
        return dim.name
    if not isinstance(dim, Compound):
        return str(dim)
    if depth == 0:
        return "..."
    sign = _INFIX.get(dim.operation)
    left, right = (_format(side, depth - 1, sign is not None) for side in (dim.left, dim.right))
    if sign is None:
        return f"{dim.operation.name.lower()}({left}, {right})"
    text = f"{left} {sign} {right}"
    if sign == "+" and isinstance(dim.right, int) and dim.right < 0:
        text = f"{left} - {-dim.right}"
    return f"({text})" if nested else text
