"""Dimension expressions: TensorRT's nine operations over unbounded integers.

A `Dim` is an `int` or an `Expr`. Constants fold to plain integers, so concrete shapes are the
constant case of symbolic ones. A truth value is a `Dim` that is 0 or 1. Every operation is total:
division by zero gives 0.

Equal structure means the same object. `==` and `hash` therefore take constant time and say nothing
about values; `equal` and `less` build comparisons. Nothing here recurses on an expression's depth.
"""

from checkers.expressions.builders import (
    all_of,
    any_of,
    ceil_div,
    choose,
    equal,
    floor_div,
    less,
    less_equal,
    maximum,
    minimum,
    modulo,
    negation,
    product,
    truth,
)
from checkers.expressions.terms import Compound, Dim, Expr, Operation, Symbol, apply, symbol
from checkers.expressions.traversal import evaluate, fold, substitute, symbols, walk

__all__ = [
    "Compound",
    "Dim",
    "Expr",
    "Operation",
    "Symbol",
    "all_of",
    "any_of",
    "apply",
    "ceil_div",
    "choose",
    "equal",
    "evaluate",
    "floor_div",
    "fold",
    "less",
    "less_equal",
    "maximum",
    "minimum",
    "modulo",
    "negation",
    "product",
    "substitute",
    "symbol",
    "symbols",
    "truth",
    "walk",
]
