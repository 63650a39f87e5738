"""Shape rules for broadcasting operators, casts and reductions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from functools import partial, reduce

import numpy as np

from checkers import DType
from checkers.expressions import Dim, any_of, equal, product
from safe_plugins.onnx.ir.constants import DTYPES, Constant
from safe_plugins.onnx.shapes import bounds
from safe_plugins.onnx.shapes.arithmetic import compute, convert, join
from safe_plugins.onnx.shapes.inference_context import (
    InferenceContext,
    axes_in,
    axis_in,
    shape_rule,
)
from safe_plugins.onnx.shapes.values import (
    INTEGER_RANGES,
    Element,
    Elements,
    Shape,
    Value,
    arrange,
    is_small,
)

_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Mod", "Pow", "Min", "Max", "Sum", "Mean", "Where")
_BITWISE = ("BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor")
_UNARY = (
    "Abs", "Ceil", "Floor", "Neg", "Reciprocal", "Round", "Shrink", "Sign", "Sqrt",
    "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh",
    "Erf", "Exp", "Log", "Celu", "Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish",
    "Relu", "Selu", "Sigmoid", "Softplus", "Softsign", "Swish", "ThresholdedRelu",
    "ParametricSoftplus", "ScaledTanh",
)  # fmt: skip
_LOGIC = (
    "And", "Or", "Xor", "Not", "IsInf", "IsNaN",
    "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual",
)  # fmt: skip
_VARIADIC = {"Min": "Min", "Max": "Max", "Sum": "Add"}
_REDUCTIONS = {  # with the operator that joins two elements, where those are followed
    "ReduceSum": "Add",
    "ReduceProd": "Mul",
    "ReduceMin": "Min",
    "ReduceMax": "Max",
    **dict.fromkeys(("ReduceMean", "ReduceL1", "ReduceL2", "ReduceSumSquare"), ""),
    **dict.fromkeys(("ReduceLogSum", "ReduceLogSumExp"), ""),
}


def broadcast(ctx: InferenceContext, *shapes: Shape) -> Shape:
    if len(distinct := {shape for shape in shapes if shape}) < 2:
        return distinct.pop() if distinct else ()
    columns = itertools.zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
    return tuple(reduce(partial(_broadcast_pair, ctx), column) for column in columns)[::-1]


def _broadcast_pair(ctx: InferenceContext, left: Dim, right: Dim) -> Dim:
    if right in (1, left):
        return left
    if left == 1:
        return right
    sizes = ctx.sizes
    fits = any_of([equal(left, right), equal(left, 1), equal(right, 1)])
    ctx.require(fits, "the shapes broadcast together")
    if never_one := [dim for dim in (left, right) if not sizes.may_be(dim, 1)]:
        return min(never_one, key=lambda dim: (not isinstance(dim, int), bool(sizes.reasons(dim))))
    if not sizes.may_be(left, 0) and not sizes.may_be(right, 0):
        return sizes.maximum(left, right)
    return sizes.choose(equal(left, 1), right, left)  # 0 against 1 gives 0


def _known(elements: Iterable[Element | None], shape: Sequence[int]) -> Elements | None:
    listed = list(elements)
    known = [element for element in listed if element is not None]
    return arrange(known, shape) if len(known) == len(listed) else None


@shape_rule(*_ARITHMETIC, *_BITWISE, *_UNARY, *_LOGIC)
def _elementwise(ctx: InferenceContext) -> list[Value]:
    name, values = ctx.node.op_type, ctx.values()
    shape = broadcast(ctx, *map(ctx.shape, range(len(values))))
    dtype = DType.BOOL if name in _LOGIC else ctx.value(1 if name == "Where" else 0).dtype
    result = None
    # A condition that comes from data is followed too, so that it excludes its negation.
    is_tracked = any(one.elements is not None for one in values) or values[0].dtype is DType.BOOL
    if is_tracked and is_small(shape) and not ctx.requirements:
        operands = [found for i in range(len(values)) if (found := ctx.elements(i)) is not None]
        if len(operands) == len(values):
            rows = zip(*(np.broadcast_to(operand, shape).flat for operand in operands), strict=True)
            evaluate = join if name in _VARIADIC else compute
            elements = (evaluate(ctx, _VARIADIC.get(name, name), row, dtype) for row in rows)
            result = _known(elements, shape)
    if name in ("Div", "Mod") and dtype in INTEGER_RANGES:
        bounds.require_nonzero(ctx, 1, "no integer is divided by zero")
    if result is not None:
        return [ctx.output(dtype, shape, result)]
    return [ctx.output(dtype, shape, None, bounds.elementwise(ctx, name, values, dtype))]


@shape_rule("Clip")
def _clip(ctx: InferenceContext) -> list[Value]:
    source, shape, node = ctx.value(), ctx.shape(), ctx.node
    for index, name in (1, "Max"), (2, "Min"):
        if ctx.has(index):
            ctx.require(int(ctx.shape(index) in ((), (1,))), "min and max are single values")
            source = _limited(ctx, name, source, ctx.value(index))
        elif (key := "min" if name == "Max" else "max") in node.attributes:
            limit = Constant.of(np.array(node.real(key, 0), np.float32))
            source = _limited(ctx, name, source, Value.of(limit))
    return [ctx.like(shape, source.elements, source.bounds)]


def _limited(ctx: InferenceContext, name: str, source: Value, limit: Value) -> Value:
    dtype, shape = source.dtype, ctx.shape()
    if source.elements is None or limit.elements is None or limit.elements.size != 1:
        return ctx.like(shape, None, bounds.elementwise(ctx, name, [source, limit], dtype))
    pairs = ((element, limit.elements.item()) for element in source.elements.ravel().tolist())
    limited = (compute(ctx, name, pair, dtype) for pair in pairs)
    return ctx.like(shape, _known(limited, source.elements.shape))


@shape_rule("Cast", "CastLike")
def _cast(ctx: InferenceContext) -> list[Value]:
    source = ctx.value()
    is_like = ctx.node.op_type == "CastLike"
    dtype = ctx.value(1).dtype if is_like else DTYPES.get(ctx.node.integer("to"))
    if source.shape is None:
        return [Value(dtype, None, why_unknown=source.why_unknown)]
    if dtype is not None and dtype is source.dtype:
        return [source]
    if source.elements is None:
        return [ctx.output(dtype, source.shape, None, bounds.cast(ctx, source.bounds, dtype))]
    converted = (convert(ctx, element, dtype) for element in source.elements.ravel().tolist())
    return [ctx.output(dtype, source.shape, _known(converted, source.elements.shape))]


@shape_rule("CumSum")
def _cumulative_sum(ctx: InferenceContext) -> list[Value]:
    source, shape, node = ctx.value(), ctx.shape(min_rank=1), ctx.node
    ctx.require_single(1, "the axis")
    axis = axis_in((ctx.constants(1, may_be_scalar=True) or [0])[0], len(shape))
    is_exclusive = bool(node.integer("exclusive", 0))
    if source.elements is None or source.dtype not in INTEGER_RANGES:
        return [ctx.like(shape, None, bounds.cumulative(ctx, shape[axis], is_exclusive))]
    flipped = axis if node.integer("reverse", 0) else ()
    sums = np.flip(np.cumsum(np.flip(source.elements, flipped), axis), flipped)
    sums = sums - source.elements if is_exclusive else sums
    fitted = (convert(ctx, total, source.dtype) for total in sums.ravel().tolist())
    return [ctx.like(shape, _known(fitted, sums.shape))]


@shape_rule(*_REDUCTIONS)
def _reduce(ctx: InferenceContext) -> list[Value]:
    source, shape, node = ctx.value(), ctx.shape(), ctx.node
    listed = ctx.constants(1, "axes")
    if not listed and node.integer("noop_with_empty_axes", 0):
        return [ctx.like(shape)]
    axes = axes_in(listed or range(len(shape)), len(shape))
    if node.integer("keepdims", 1):
        reduced = tuple(1 if axis in axes else dim for axis, dim in enumerate(shape))
    else:
        reduced = tuple(dim for axis, dim in enumerate(shape) if axis not in axes)

    joiner = _REDUCTIONS[node.op_type]
    if not joiner:
        return [ctx.like(reduced)]
    # The order of a floating-point sum or product is the runtime's choice.
    is_exact = joiner in ("Min", "Max") or source.dtype in INTEGER_RANGES
    if source.elements is None or not (source.elements.size and is_exact and is_small(reduced)):
        return [bounds.reduced(ctx, joiner, reduced, product(shape[axis] for axis in axes))]
    moved = np.moveaxis(source.elements, axes, range(len(axes)))
    rows = moved.reshape(-1, math.prod(reduced)).T.tolist()
    totals = (join(ctx, joiner, row, source.dtype) for row in rows)
    return [ctx.like(reduced, _known(totals, reduced))]
