"""The arithmetic of the small tensors from which models compute their shapes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from checkers import DType
from checkers.expressions import (
    Dim,
    Expr,
    equal,
    floor_div,
    less,
    less_equal,
    modulo,
    negation,
    product,
    truth,
)
from safe_plugins.onnx.shapes import reals
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.sizes import Sizes
from safe_plugins.onnx.shapes.values import INTEGER_RANGES, REAL_TYPES, Element, Real

COMPARISONS = ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")


def _divide(sizes: Sizes, left: Dim, right: Dim) -> Dim:
    """ONNX's integer division rounds towards zero."""
    if sizes.bounds(left)[0] >= 0 and sizes.bounds(right)[0] >= 0:
        return floor_div(left, right)
    size = floor_div(_absolute(sizes, left), _absolute(sizes, right))
    return sizes.choose(equal(less(left, 0), less(right, 0)), size, -size)


def _absolute(sizes: Sizes, dim: Dim) -> Dim:
    return sizes.maximum(dim, -dim)


_ON_INTEGERS: dict[tuple[str, int], Callable[..., Dim]] = {
    ("Add", 2): lambda _, left, right: left + right,
    ("Sub", 2): lambda _, left, right: left - right,
    ("Mul", 2): lambda _, left, right: left * right,
    ("Div", 2): _divide,
    ("Mod", 2): lambda _, left, right: modulo(left, right),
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
    ("Sign", 1): lambda _, dim: less(0, dim) - less(dim, 0),
    ("Relu", 1): lambda sizes, dim: Sizes.maximum(sizes, dim, 0),
    ("Not", 1): lambda _, dim: negation(dim),
    ("Where", 3): Sizes.choose,
}


def compute(
    ctx: InferenceContext, name: str, operands: Sequence[Element], dtype: DType | None
) -> Element | None:
    """One element, of type `dtype`, of the operator `name`'s result. None if it is not known."""
    dims = [operand for operand in operands if not isinstance(operand, Real)]
    match name, operands:
        case "Where", [int(condition), then, otherwise]:
            return then if condition else otherwise
        case "Where", [Expr() as condition, Real() as then, Real() as otherwise]:
            return reals.choose(ctx.sizes, condition, then, otherwise)
        case "Pow", [base, int(power)]:
            return _power(ctx, base, power, dtype)
        case "Pow", [base, Real(low, high)]:
            return _power(ctx, base, low, dtype) if low == high else None
        case _, [Real() as left, Real() as right] if name in COMPARISONS:
            return reals.compare(ctx, name, left, right)
    if not dims and dtype in REAL_TYPES:
        followed = [one for one in operands if isinstance(one, Real)]
        return reals.compute(ctx.sizes, name, followed, dtype)
    function = _ON_INTEGERS.get((name, len(dims)))
    if function is None or len(dims) != len(operands):
        return None
    if name == "Mod" and ctx.node.integer("fmod", 0):
        return _fit(ctx, dims[0] - _divide(ctx.sizes, *dims) * dims[1], dtype)
    return _fit(ctx, function(ctx.sizes, *dims), dtype)


def join(
    ctx: InferenceContext, name: str, row: Sequence[Element | None], dtype: DType | None
) -> Element | None:
    """Folds an associative operator over `row`."""
    total = row[0] if len(row) else None
    for element in row[1:]:
        if total is None or element is None:
            return None
        total = compute(ctx, name, (total, element), dtype)
    return total


def _power(
    ctx: InferenceContext, base: Element, power: float, dtype: DType | None
) -> Element | None:
    if isinstance(base, Real):
        return reals.compute(ctx.sizes, "Pow", [base, Real(power, power)], dtype) if dtype else None
    if power not in range(64):
        return None
    result = ctx.sizes.simplify(product([base] * int(power)))
    # Runtimes compute it in double precision.
    return _fit(ctx, result, dtype) if max(map(abs, ctx.sizes.bounds(result))) <= 2**53 else None


def convert(ctx: InferenceContext, element: Element, dtype: DType | None) -> Element | None:
    """One element of a Cast."""
    if isinstance(element, Real):
        if dtype in REAL_TYPES:
            return reals.rounded(ctx.sizes, element, dtype)
        if dtype is DType.BOOL:
            return reals.is_nonzero(ctx, element)
        return _fit(ctx, reals.to_integer(ctx, element), dtype)
    if dtype in REAL_TYPES:
        return reals.from_integer(ctx.sizes, element, dtype)
    if dtype is DType.BOOL:
        return ctx.sizes.simplify(truth(element))
    if dtype not in INTEGER_RANGES:
        return None
    lowest, highest = INTEGER_RANGES[dtype]
    if not fits(ctx.sizes, element, dtype):  # the higher bits are dropped
        element = (element - lowest) % (highest - lowest + 1) + lowest
    return ctx.sizes.simplify(element)


def fits(sizes: Sizes, dim: Dim, dtype: DType | None) -> bool:
    (low, high), (lowest, highest) = sizes.bounds(dim), INTEGER_RANGES[dtype]
    return lowest <= low and high <= highest


def _fit(ctx: InferenceContext, dim: Dim, dtype: DType | None) -> Dim | None:
    if dtype not in INTEGER_RANGES:
        return None
    if fits(ctx.sizes, dim := ctx.sizes.simplify(dim), dtype):
        return dim
    reasons = ctx.sizes.reasons(dim) or [ctx.describe(f"may overflow {dtype}")]
    return ctx.sizes.unknown(reasons[0], *INTEGER_RANGES[dtype], source=(dim, dtype))
