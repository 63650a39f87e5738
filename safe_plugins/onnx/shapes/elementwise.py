"""Shape rules for broadcasting operators, casts, reductions and matrix products."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from functools import partial, reduce

import numpy as np

from checkers import DType
from checkers.expressions import Dim, any_of, equal
from safe_plugins.onnx.constants import DTYPES
from safe_plugins.onnx.errors import InvalidNodeError
from safe_plugins.onnx.shapes.arithmetic import compute, convert
from safe_plugins.onnx.shapes.step import Rule, Step, axes_in
from safe_plugins.onnx.values import Element, Elements, Shape, Value, arrange, is_small

_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Mod", "Pow", "Min", "Max", "Sum", "Mean", "Where")
_BITWISE = ("BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor")
_UNARY = ("Neg", "Abs", "Floor", "Ceil", "Round", "Sqrt", "Reciprocal", "Relu")
_LOGIC = ("And", "Or", "Xor", "Not", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
_REDUCTIONS = {  # with the operator that joins two elements, where those are followed
    "ReduceSum": "Add",
    "ReduceProd": "Mul",
    "ReduceMin": "Min",
    "ReduceMax": "Max",
    **dict.fromkeys(("ReduceMean", "ReduceL1", "ReduceL2", "ReduceSumSquare"), ""),
    **dict.fromkeys(("ReduceLogSum", "ReduceLogSumExp"), ""),
}


def broadcast(step: Step, *shapes: Shape) -> Shape:
    columns = itertools.zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
    return tuple(reduce(partial(_broadcast_pair, step), column) for column in columns)[::-1]


def _broadcast_pair(step: Step, left: Dim, right: Dim) -> Dim:
    if right in (1, left):
        return left
    if left == 1:
        return right
    sizes = step.sizes
    fits = any_of([equal(left, right), equal(left, 1), equal(right, 1)])
    step.require(fits, "the shapes broadcast together")
    if never_one := [dim for dim in (left, right) if not sizes.may_be(dim, 1)]:
        return min(never_one, key=lambda dim: (not isinstance(dim, int), bool(sizes.reasons(dim))))
    if not sizes.may_be(left, 0) and not sizes.may_be(right, 0):
        return sizes.maximum(left, right)
    return sizes.choose(equal(left, 1), right, left)  # 0 against 1 gives 0


def _known(elements: Iterable[Element | None], shape: Sequence[int]) -> Elements | None:
    listed = list(elements)
    known = [element for element in listed if element is not None]
    return arrange(known, shape) if len(known) == len(listed) else None


def _join(step: Step, name: str, row: Sequence[Element], dtype: DType | None) -> Element | None:
    """Folds an associative operator over `row`."""
    total: Element | None = row[0] if len(row) else None
    for element in row[1:]:
        total = None if total is None else compute(step, name, (total, element), dtype)
    return total


def _elementwise(step: Step) -> list[Value]:
    name, values = step.node.op_type, step.values()
    shape = broadcast(step, *map(step.shape, range(len(values))))
    dtype = DType.BOOL if name in _LOGIC else step.value(1 if name == "Where" else 0).dtype
    result = None
    if is_small(shape) and not step.requirements and any(v.elements is not None for v in values):
        operands = [found for i in range(len(values)) if (found := step.elements(i)) is not None]
        if len(operands) == len(values):
            rows = zip(*(np.broadcast_to(operand, shape).flat for operand in operands), strict=True)
            evaluate = _join if name in ("Min", "Max") else compute
            result = _known((evaluate(step, name, row, dtype) for row in rows), shape)
    return [step.output(dtype, shape, result)]


def _cast(step: Step) -> list[Value]:
    source = step.value()
    is_like = step.node.op_type == "CastLike"
    dtype = step.value(1).dtype if is_like else DTYPES.get(step.node.integer("to"))
    if source.shape is None:
        return [Value(dtype, None, obstacle=source.obstacle)]
    if source.elements is None:
        return [step.output(dtype, source.shape)]
    converted = (convert(step, element, dtype) for element in source.elements.ravel().tolist())
    return [step.output(dtype, source.shape, _known(converted, source.elements.shape))]


def _reduce(step: Step) -> list[Value]:
    source, shape, node = step.value(), step.shape(), step.node
    listed = step.constants(1, "axes")
    if not listed and node.integer("noop_with_empty_axes", 0):
        return [step.like(shape)]
    axes = axes_in(listed or range(len(shape)), len(shape))
    if node.integer("keepdims", 1):
        reduced = tuple(1 if axis in axes else dim for axis, dim in enumerate(shape))
    else:
        reduced = tuple(dim for axis, dim in enumerate(shape) if axis not in axes)

    joiner, elements = _REDUCTIONS[node.op_type], None
    # The order of a floating-point sum or product is the runtime's choice.
    is_exact = joiner in ("Min", "Max") or not (source.dtype and source.dtype.is_float)
    if joiner and is_exact and source.elements is not None and set(reduced) <= {1}:
        total = _join(step, joiner, source.elements.ravel().tolist(), source.dtype)
        elements = _known([total], (1,) * len(reduced))
    return [step.like(reduced, elements)]


def _matmul(step: Step) -> list[Value]:
    left, right = step.shape(0, min_rank=1), step.shape(1, min_rank=1)
    step.require(equal(left[-1], right[-min(len(right), 2)]), "the inner dimensions are equal")
    columns = right[-1:] if len(right) > 1 else ()
    return [step.like((*broadcast(step, left[:-2], right[:-2]), *left[-2:-1], *columns))]


def _gemm(step: Step) -> list[Value]:
    left, right = step.shape(0, min_rank=1), step.shape(1)
    if len(right) != 2 or (len(left) != 2 and step.node.opset < 29):
        raise InvalidNodeError("needs two matrices")
    *rows, inner = (*left[:-2], *left[:-3:-1]) if step.node.integer("transA", 0) else left
    depth, columns = right[::-1] if step.node.integer("transB", 0) else right
    step.require(equal(inner, depth), "the inner dimensions are equal")
    if step.has(2):
        step.require_broadcast(2, (*rows, columns), "C broadcasts to the product")
    return [step.like((*rows, columns))]


def _einsum(step: Step) -> list[Value]:
    """ONNX's inference takes each letter's first dimension, even a 1 that is broadcast."""
    stated = step.node.attributes.get("equation")
    equation = stated.s.decode(errors="replace") if stated else ""
    left, arrow, output = equation.replace(" ", "").replace("...", "*").partition("->")
    terms = left.split(",")
    if not arrow:
        once = sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
        output = "*" * ("*" in left) + "".join(once)
    if len(terms) != len(step.inputs) or not set(output) <= {"*", *"".join(terms)}:
        raise InvalidNodeError(f"has the equation {equation!r} for {len(step.inputs)} input(s)")

    dims: dict[str, Shape] = {"*": ()}
    for index, term in enumerate(terms):
        shape, start = step.shape(index), 0
        spare = len(shape) - len(term) + term.count("*")
        if spare < 0 or term.count("*") > 1 or (spare and "*" not in term):
            raise InvalidNodeError(f"has the equation {equation!r} for a rank of {len(shape)}")
        for letter in term:
            end = start + (spare if letter == "*" else 1)
            dims[letter], start = broadcast(step, dims.get(letter, ()), shape[start:end]), end
    return [step.like(dim for letter in output for dim in dims[letter])]


RULES: dict[str, Rule] = {
    **dict.fromkeys((*_ARITHMETIC, *_BITWISE, *_UNARY, *_LOGIC), _elementwise),
    **dict.fromkeys(_REDUCTIONS, _reduce),
    "Cast": _cast,
    "CastLike": _cast,
    "MatMul": _matmul,
    "Gemm": _gemm,
    "Einsum": _einsum,
}
