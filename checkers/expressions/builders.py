"""Arithmetic, comparisons and logic on dimensions, in terms of the nine operations."""

from collections.abc import Iterable
from functools import reduce

from checkers.expressions.terms import Dim, Operation, apply, is_truth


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
        if (result := apply(operation, result, truth(condition))) == decisive:
            break
    return result


def choose(condition: Dim, then: Dim, otherwise: Dim) -> Dim:
    if then == otherwise:
        return then
    return truth(condition) * then + negation(condition) * otherwise
