"""Where meaningful test data lies for the tensors of one call."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from checkers.evaluation import Evaluator, Operand
from checkers.findings import Code, Finding, SpecError
from checkers.formula_operators import EvaluationError, as_number
from checkers.spec import Formula, Spec
from checkers.tensors import DType


@dataclass(frozen=True, slots=True)
class ValueRange:
    """Draw uniformly from `low` to `high`, both included. Both fit the tensor's type."""

    low: float
    high: float
    is_whole: bool = False
    """Whether to draw integers. It is always so for integer types."""
    columns: tuple[int, ...] | None = None
    """The positions along the last axis that it fills, or None for all."""
    is_ascending: bool = False
    """Whether to sort what was drawn along the last axis, as for the two ends of an interval."""


def value_ranges(spec: Spec, operands: Mapping[str, Operand], name: str) -> tuple[ValueRange, ...]:
    """Apply them in order, each over those before it. The first fills the whole tensor."""
    evaluator, operand = Evaluator(spec.definitions, operands), operands[name]
    dtype = operand.dtype or DType.FLOAT32
    least, greatest = dtype.limits
    width = int(as_number(operand.shape[-1])) if operand.shape else 1

    def number(formula: Formula) -> float:
        try:
            return as_number(evaluator.value(formula))
        except EvaluationError as error:
            message = f"Cannot evaluate {formula.text!r}: {error}."
            raise SpecError(Finding(Code.BAD_EXPRESSION, message, place=formula.place)) from None

    ranges = [ValueRange(-1.0, 1.0) if dtype.is_float else ValueRange(0, 1, is_whole=True)]
    for rule in spec.test_values.get(name, ()):
        if rule.when is not None and not number(rule.when):
            continue
        low, high = (min(max(number(end), least), greatest) for end in (rule.low, rule.high))
        is_whole = rule.is_whole or not dtype.is_float
        if is_whole:
            low, high = math.ceil(low), math.floor(high)
        columns = None
        if rule.columns is None:
            ranges.clear()
        else:
            columns = tuple(column % width for column in rule.columns if -width <= column < width)
        ranges.append(ValueRange(low, max(low, high), is_whole, columns, rule.is_ascending))
    return tuple(ranges)
