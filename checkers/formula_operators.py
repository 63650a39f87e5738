"""The values of the spec language, and its operators. Integers among them may be symbolic."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import TypeAlias

from checkers import expressions as ex
from checkers.expressions import Dim, Expr
from checkers.tensors import DType, round_to

Scalar: TypeAlias = Dim | float | str
Value: TypeAlias = Scalar | tuple[Scalar, ...]


class EvaluationError(Exception):
    """The formula makes no sense for these operands."""


class UndecidedError(EvaluationError):
    """The formula has a value at concrete operands, but no expression for these."""


class DataError(UndecidedError):
    """The formula reads the elements of an input that is data."""


def as_dim(value: Value) -> Dim:
    if not isinstance(value, int | Expr):
        raise EvaluationError(f"{value!r} is not an integer")
    return value


def as_number(value: Value) -> int | float:
    if isinstance(value, Expr):
        raise UndecidedError("it mixes a symbolic dimension with real numbers")
    if not isinstance(value, int | float):
        raise EvaluationError(f"{value!r} is not a number")
    return value


_ON_DIMS: Mapping[type[ast.AST], Callable[[Dim, Dim], Dim]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: ex.floor_div,
    ast.Mod: ex.modulo,
    ast.Lt: ex.less,
    ast.LtE: ex.less_equal,
    ast.Gt: lambda left, right: ex.less(right, left),
    ast.GtE: lambda left, right: ex.less_equal(right, left),
    ast.Eq: ex.equal,
    ast.Is: lambda left, right: ex.equal(ex.modulo(left, right), 0),  # MULTIPLE_OF
}
_ON_REALS: Mapping[type[ast.AST], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: left / right if right else 0.0,
    ast.Lt: lambda left, right: int(left < right),
    ast.LtE: lambda left, right: int(left <= right),
    ast.Gt: lambda left, right: int(left > right),
    ast.GtE: lambda left, right: int(left >= right),
    ast.Eq: lambda left, right: int(left == right),
}
FUNCTIONS: Mapping[str, Callable[..., Dim]] = {
    "min": ex.minimum,
    "max": ex.maximum,
    "ceil_div": ex.ceil_div,
}
REAL_FUNCTIONS = ("floor", "float32")


def calculate(sign: type[ast.AST], left: Value, right: Value) -> Value:
    if type(left) is int is type(right) and sign is not ast.Div:  # by far the commonest case
        return _ON_DIMS[sign](left, right)
    is_real = sign is ast.Div or isinstance(left, float) or isinstance(right, float)
    if is_real and sign in _ON_REALS:
        return _ON_REALS[sign](as_number(left), as_number(right))
    return _ON_DIMS[sign](as_dim(left), as_dim(right))


def call_function(function: str, arguments: list[Value]) -> Value:
    if function == "float32":
        return round_to(DType.FLOAT32, as_number(arguments[0]))
    if function == "floor":
        [real] = arguments
        return math.floor(real) if isinstance(real, float) and math.isfinite(real) else as_dim(real)
    if function != "ceil_div" and any(isinstance(argument, float) for argument in arguments):
        return (min if function == "min" else max)(map(as_number, arguments))
    return FUNCTIONS[function](*map(as_dim, arguments))


def compare(sign: type[ast.AST], left: Value, right: Value) -> Dim:
    if type(left) is int is type(right) and sign in _ON_DIMS:
        return _ON_DIMS[sign](left, right)
    if sign in (ast.NotEq, ast.NotIn):
        return ex.negation(compare(ast.Eq if sign is ast.NotEq else ast.In, left, right))
    if sign is ast.In and isinstance(right, tuple):
        return ex.any_of(compare(ast.Eq, left, item) for item in right)
    if sign is ast.Eq and isinstance(left, tuple) and isinstance(right, tuple):
        equalities = (compare(sign, *pair) for pair in zip(left, right, strict=True))
        return ex.all_of(equalities) if len(left) == len(right) else 0
    if sign is ast.Eq and isinstance(left, str) and isinstance(right, str):
        return int(left == right)
    if sign not in _ON_DIMS:
        raise EvaluationError(f"{left!r} and {right!r} cannot be compared in this way")
    return as_dim(calculate(sign, left, right))
