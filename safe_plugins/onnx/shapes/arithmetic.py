"""The arithmetic of the small tensors from which models compute their shapes.

Integers are exact expressions. Reals are intervals, computed in the tensor's own precision:
rounding is monotonic, so the ends of a result are results of ends.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from checkers import DType
from checkers.expressions import Dim, equal, less, less_equal, negation, truth
from safe_plugins.onnx.shapes.step import Step
from safe_plugins.onnx.sizes import Sizes
from safe_plugins.onnx.values import INTEGER_RANGES, REAL_TYPES, Element, Real

_INEXACT = "computes a size in floating point, which is followed only within bounds"

_ON_REALS: dict[str, np.ufunc] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Min": np.minimum,
    "Max": np.maximum,
    "Neg": np.negative,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Sqrt": np.sqrt,
    "Reciprocal": np.reciprocal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
}


def _divide(sizes: Sizes, left: Dim, right: Dim) -> Dim:
    """ONNX's integer division rounds towards zero."""
    size = _absolute(sizes, left) // _absolute(sizes, right)
    return sizes.choose(equal(less(left, 0), less(right, 0)), size, -size)


def _absolute(sizes: Sizes, dim: Dim) -> Dim:
    return sizes.maximum(dim, -dim)


_ON_INTEGERS: dict[tuple[str, int], Callable[..., Dim]] = {
    ("Add", 2): lambda _, left, right: operator.add(left, right),
    ("Sub", 2): lambda _, left, right: operator.sub(left, right),
    ("Mul", 2): lambda _, left, right: operator.mul(left, right),
    ("Div", 2): _divide,
    ("Mod", 2): lambda _, left, right: left % right,
    ("Min", 2): Sizes.minimum,
    ("Max", 2): Sizes.maximum,
    ("And", 2): Sizes.minimum,
    ("Or", 2): Sizes.maximum,
    ("Xor", 2): lambda _, left, right: negation(equal(left, right)),
    ("Equal", 2): lambda _, left, right: equal(left, right),
    ("Less", 2): lambda _, left, right: less(left, right),
    ("LessOrEqual", 2): lambda _, left, right: less_equal(left, right),
    ("Greater", 2): lambda _, left, right: less(right, left),
    ("GreaterOrEqual", 2): lambda _, left, right: less_equal(right, left),
    ("Neg", 1): lambda _, dim: -dim,
    ("Abs", 1): _absolute,
    ("Not", 1): lambda _, dim: negation(dim),
    ("Where", 3): Sizes.choose,
}


def compute(
    step: Step, name: str, operands: Sequence[Element], dtype: DType | None
) -> Element | None:
    """One element, of type `dtype`, of the operator `name`'s result. None if it is not known."""
    reals = [operand for operand in operands if isinstance(operand, Real)]
    dims = [operand for operand in operands if not isinstance(operand, Real)]
    if not dims:
        return _on_reals(step, name, reals, dtype)
    function = _ON_INTEGERS.get((name, len(dims)))
    if reals or function is None:
        return None
    if name in ("Div", "Mod"):
        step.require(truth(dims[1]), "no integer is divided by zero")
        if dims[1] == 0:
            return None
        if name == "Mod" and step.node.integer("fmod", 0):
            return _fit(step, dims[0] - _divide(step.sizes, *dims) * dims[1], dtype)
    return _fit(step, function(step.sizes, *dims), dtype)


def convert(step: Step, element: Element, dtype: DType | None) -> Element | None:
    """One element of a Cast."""
    if isinstance(element, Real):
        if dtype in REAL_TYPES:
            return _interval([element.low, element.high], dtype)
        if dtype is DType.BOOL:
            return None
        return _fit(step, step.unknown(_INEXACT, int(element.low), int(element.high)), dtype)
    if dtype in REAL_TYPES:
        ends = step.sizes.bounds(element)
        # Beyond 2**53, going through a double would round twice.
        return _interval(ends, dtype) if max(map(abs, ends)) <= 2**53 else None
    return _fit(step, truth(element) if dtype is DType.BOOL else element, dtype)


def _fit(step: Step, dim: Dim, dtype: DType | None) -> Dim | None:
    if dtype not in INTEGER_RANGES:
        return None
    dim = step.sizes.simplify(dim)
    (low, high), (lowest, highest) = step.sizes.bounds(dim), INTEGER_RANGES[dtype]
    if lowest <= low and high <= highest:
        return dim
    reasons = step.sizes.reasons(dim) or [step.blame(f"may overflow {dtype}")]
    return step.sizes.unknown(reasons[0], lowest, highest)


def _on_reals(
    step: Step, name: str, operands: Sequence[Real], dtype: DType | None
) -> Element | None:
    function, precision = _ON_REALS.get(name), step.value().dtype
    if function is None or function.nin != len(operands) or precision not in REAL_TYPES:
        return None
    if name in ("Div", "Reciprocal") and operands[-1].low <= 0 <= operands[-1].high:
        return None
    corners = itertools.product(*((operand.low, operand.high) for operand in operands))
    with np.errstate(all="ignore"):
        ends: list[float] = function(*np.array(list(corners), precision).T).tolist()
    if dtype is DType.BOOL:
        return step.unknown(_INEXACT, int(min(ends)), int(max(ends)))
    return _interval(ends, precision)


def _interval(ends: Sequence[float], dtype: DType) -> Real | None:
    with np.errstate(all="ignore"):
        rounded: list[float] = np.array(ends, np.float64).astype(dtype).tolist()
    return Real(min(rounded), max(rounded)) if all(map(math.isfinite, rounded)) else None
