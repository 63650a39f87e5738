"""Random expressions, with a meaning that owes nothing to the code under test."""

import math
from fractions import Fraction

from hypothesis import strategies as st

from checkers.expressions import Operation, apply, symbol

NAMES = ("a", "b")
MEANINGS = {
    Operation.SUM: lambda x, y: x + y,
    Operation.PROD: lambda x, y: x * y,
    Operation.MAX: max,
    Operation.MIN: min,
    Operation.SUB: lambda x, y: x - y,
    Operation.EQUAL: lambda x, y: int(x == y),
    Operation.LESS: lambda x, y: int(x < y),
    Operation.FLOOR_DIV: lambda x, y: math.floor(Fraction(x, y)) if y else 0,
    Operation.CEIL_DIV: lambda x, y: math.ceil(Fraction(x, y)) if y else 0,
}

_operations, _constants = st.sampled_from(Operation), st.integers(-4, 6)
programs = st.recursive(
    st.sampled_from(NAMES),
    lambda inner: st.one_of(
        st.tuples(_operations, inner, _constants),
        st.tuples(_operations, _constants, inner),
        st.tuples(_operations, inner, inner),
        st.tuples(_operations, st.tuples(_operations, inner, _constants), _constants),
    ),
    max_leaves=4,
)
_ends = st.tuples(st.integers(-6, 9), st.integers(0, 7)).map(lambda of: (of[0], sum(of)))
ranges = st.tuples(_ends, _ends).map(lambda ends: dict(zip(NAMES, ends, strict=True)))


def build(program):
    if isinstance(program, tuple):
        return apply(program[0], build(program[1]), build(program[2]))
    return symbol(program) if isinstance(program, str) else program


def run(program, values):
    if isinstance(program, tuple):
        return MEANINGS[program[0]](run(program[1], values), run(program[2], values))
    return values[program] if isinstance(program, str) else program


def points(ranges):
    """Every assignment, the smallest first."""
    found = [{}]
    for name, (low, high) in ranges.items():
        found = [{**point, name: value} for point in found for value in range(low, high + 1)]
    return found
