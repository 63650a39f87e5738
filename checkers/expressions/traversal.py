"""Reads an expression, visiting each shared part once and with no recursion."""

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from checkers.expressions.terms import (
    ON_INTEGERS,
    Compound,
    Dim,
    Expr,
    Operation,
    Symbol,
    apply,
    symbol,
)

T = TypeVar("T")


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
        return ON_INTEGERS[operation](left, right)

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
