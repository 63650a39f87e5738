"""Shape rules for If, Loop and Scan, which walk their bodies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from checkers import DType
from checkers.expressions import Dim, all_of, any_of, equal, less, negation, product, truth
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.ir.graph import Graph
from safe_plugins.onnx.ir.profile import MAX_EXTENT
from safe_plugins.onnx.shapes import bounds
from safe_plugins.onnx.shapes.inference_context import InferenceContext, axis_in
from safe_plugins.onnx.shapes.values import INTEGER_RANGES, Value, arrange

Enter: TypeAlias = Callable[[Graph, Sequence[Value], Dim], list[Value] | None]
"""Walks a body that runs where a condition holds. Gives its outputs, or None if it never ends."""


def _body(ctx: InferenceContext, name: str, inputs: int, outputs: int) -> Graph:
    body = ctx.node.bodies.get(name)
    if body is None or len(body.inputs) != inputs or len(body.outputs) != outputs:
        raise InvalidNodeError(f"needs a {name} with {inputs} inputs and {outputs} outputs")
    return body


def _scalar(ctx: InferenceContext, value: Value | None, default: Dim, most: int = 1) -> Dim:
    """A condition or a trip count."""
    if value is None:
        return default
    if value.shape is None:
        raise UnknownShapeError(value.why_unknown)
    ctx.require(equal(product(value.shape), 1), "a condition or a trip count is a single value")
    if value.elements is not None and value.elements.size == 1 and value.dtype in INTEGER_RANGES:
        known: Dim = value.elements.item()
        return known
    if value.is_data:
        unknown = ctx.unknown("runs as its data decides", 0, most, source=(value, 0))
        return ctx.sizes.from_data(unknown)
    reason = value.why_unknown or ctx.describe("has a condition that is not followed")
    return ctx.sizes.unknown(reason, 0, most, source=value)


def _if(ctx: InferenceContext, enter: Enter) -> list[Value]:
    condition, count = truth(_scalar(ctx, ctx.value(0), 1)), len(ctx.node.outputs)
    then = enter(_body(ctx, "then_branch", 0, count), [], condition)
    otherwise = enter(_body(ctx, "else_branch", 0, count), [], negation(condition))
    if then is None or otherwise is None:
        return then or otherwise or [Value.unknown(ctx.describe("fails first"))] * count
    return [_merge(ctx, condition, *pair) for pair in zip(then, otherwise, strict=True)]


def _merge(ctx: InferenceContext, condition: Dim, then: Value, otherwise: Value) -> Value:
    def pick(first: Dim, second: Dim) -> Dim:
        return ctx.sizes.choose(condition, first, second)

    why_unknown = then.why_unknown or otherwise.why_unknown
    if then.shape is None or otherwise.shape is None:
        return Value.unknown((then if then.shape is None else otherwise).why_unknown)
    if then.dtype and otherwise.dtype and then.dtype != otherwise.dtype:
        raise InvalidNodeError(f"has branches that give {then.dtype} and {otherwise.dtype}")
    dtype = then.dtype and otherwise.dtype
    if len(then.shape) != len(otherwise.shape):
        return Value(dtype, None, why_unknown=ctx.describe("has branches of different ranks"))
    shape = tuple(map(pick, then.shape, otherwise.shape))
    first, second = then.elements, otherwise.elements
    is_data = then.is_data or otherwise.is_data
    is_tracked = dtype in INTEGER_RANGES and then.shape == otherwise.shape
    if first is None or second is None or not is_tracked:
        known = bounds.either(ctx, [then, otherwise])
        return Value(dtype, shape, None, why_unknown, known, is_data)
    picked = map(pick, first.ravel().tolist(), second.ravel().tolist())
    return Value(dtype, shape, arrange(picked, first.shape), is_data=is_data)


def _counters(iteration: Dim) -> list[Value]:
    return [
        Value(DType.INT64, (), arrange([iteration], ())),
        Value(DType.BOOL, (), arrange([1], ())),
    ]


def _loop(ctx: InferenceContext, enter: Enter) -> list[Value]:
    """Walks the first iteration, and then all the others at once."""
    initial = [ctx.value(index) for index in range(2, len(ctx.inputs))]
    scan_count = len(ctx.node.outputs) - len(initial)
    if len(ctx.inputs) < 2 or scan_count < 0:
        raise InvalidNodeError("needs an output for each value that it carries")
    body, sizes = _body(ctx, "body", 2 + len(initial), 1 + len(ctx.node.outputs)), ctx.sizes
    trips = _scalar(ctx, ctx.inputs[0], MAX_EXTENT, MAX_EXTENT)
    runs = all_of([less(0, trips), _scalar(ctx, ctx.inputs[1], 1)])
    first = enter(body, [*_counters(0), *initial], runs)
    if first is None:
        empty = Value.unknown(
            ctx.describe("never runs, and runtimes disagree on what it then scans")
        )
        return [*initial, *[empty] * scan_count]

    repeats = all_of([runs, less(1, trips), _scalar(ctx, first[0], 1)])
    iteration = ctx.unknown(
        "has a size that follows its iteration count", 1, sizes.bounds(trips)[1]
    )
    counters = _counters(sizes.minimum(iteration, trips - 1))

    def repeat(carried: Sequence[Value]) -> list[Value] | None:
        return enter(body, [*counters, *carried], repeats)

    carried, later = _fixed_point(ctx, repeat, first[1 : 1 + len(initial)], skipped=1)
    outputs = later or first
    length = sizes.choose(runs, trips, 0)
    if _scalar(ctx, first[0], 1) != 1 or _scalar(ctx, outputs[0], 1) != 1:
        length = sizes.minimum(length, ctx.unknown("scans as many values as it has iterations", 1))
    elif body.is_used(body.inputs[0]):  # an index that grows is largest in the last iteration
        enter(body, [*_counters(sizes.simplify(trips - 1)), *carried], repeats)
    if sizes.simplify(runs) != 1:
        carried = [_merge(ctx, runs, *pair) for pair in zip(carried, initial, strict=True)]
    scans = zip(first[1 + len(initial) :], outputs[1 + len(initial) :], strict=True)
    return [*carried, *(_stack(ctx, length, 0, *pair) for pair in scans)]


def _fixed_point(
    ctx: InferenceContext,
    walk: Callable[[Sequence[Value]], list[Value] | None],
    start: Sequence[Value],
    skipped: int = 0,
) -> tuple[list[Value], list[Value] | None]:
    """Carried values that cover every iteration from `start` on, and the body's outputs for them.

    Each walk turns what it saw change into unknowns, so the walks come to an end. The body's
    first `skipped` outputs are not carried.
    """
    carried = [replace(value, origin=None, constant=None) for value in start]
    varying: set[Dim] = set()
    while (outputs := walk(carried)) is not None:
        pairs = zip(carried, outputs[skipped:], strict=False)
        widened = [_widen(ctx, *pair, varying) for pair in pairs]
        if widened == carried:
            break
        carried = widened
    return carried, outputs


def _widen(ctx: InferenceContext, before: Value, after: Value, varying: set[Dim]) -> Value:
    """`before` itself if it covers `after` too."""
    if before.shape is None:
        return before if before.dtype is None else Value.unknown(before.why_unknown)
    if after.shape is None or (before.dtype, len(before.shape)) != (after.dtype, len(after.shape)):
        reason = ctx.describe("carries a value whose rank or type changes")
        return Value.unknown(after.why_unknown or reason)
    shape = tuple(
        old if old == new or old in varying else ctx.unknown("carries a size that changes")
        for old, new in zip(before.shape, after.shape, strict=True)
    )
    varying.update(set(shape) - set(before.shape))
    is_mixed = before.is_data != after.is_data or any(
        value.is_data and value.bounds for value in (before, after)
    )
    loosest = bounds.anything(before.dtype) if is_mixed else None
    is_data = before.is_data or after.is_data
    widest = Value(before.dtype, shape, None, before.why_unknown, loosest, is_data)
    is_covered = _same_contents(before, after) or _same_contents(before, widest)
    return before if is_covered and shape == before.shape else widest


def _same_contents(first: Value, second: Value) -> bool:
    if (first.is_data, first.bounds) != (second.is_data, second.bounds):
        return False
    if first.elements is None or second.elements is None:
        return first.elements is second.elements
    return np.array_equal(first.elements, second.elements)


def _stack(ctx: InferenceContext, length: Dim, axis: int, first: Value, later: Value) -> Value:
    """A scan output, from its values in the first iteration and in the later ones."""
    if first.shape is None or later.shape is None or len(first.shape) != len(later.shape):
        reason = ctx.describe("scans a value whose rank changes")
        return Value.unknown(first.why_unknown or later.why_unknown or reason)
    dims = list(first.shape)
    for dim, other in zip(dims, later.shape, strict=True):
        # An unknown inside the body is another number in each iteration.
        is_same = (
            ctx.unknown("scans a size that may change", 0, 1)
            if ctx.sizes.reasons(other)
            else equal(dim, other)
        )
        ctx.require(any_of([is_same, less(length, 2)]), "a scanned value keeps its shape")
    dims.insert(axis_in(axis, len(dims) + 1), ctx.sizes.simplify(length))
    return Value(first.dtype, tuple(dims), why_unknown=later.why_unknown, is_data=later.is_data)


def _scan(ctx: InferenceContext, enter: Enter) -> list[Value]:
    if ctx.node.opset < 9:
        raise UnknownShapeError(ctx.describe("is of opset 8, whose batch axis is not followed"))
    node, values = ctx.node, ctx.values()
    input_count = node.integer("num_scan_inputs")
    states, outputs = len(values) - input_count, len(node.outputs)
    if input_count < 1 or not 0 <= states <= outputs:
        raise InvalidNodeError("needs an input to scan, and an output for each state")
    input_axes = node.integers("scan_input_axes", [0] * input_count)
    output_axes = node.integers("scan_output_axes", [0] * (outputs - states))
    if (len(input_axes), len(output_axes)) != (input_count, outputs - states):
        raise InvalidNodeError("needs one axis for each scanned input and output")

    lengths, slices = [], []
    for index, axis in enumerate(input_axes, states):
        dims = list(ctx.shape(index))
        lengths.append(dims.pop(axis_in(axis, len(dims))))
        whole = values[index]
        known = bounds.either(ctx, [whole])
        slices.append(
            Value(whole.dtype, tuple(dims), None, whole.why_unknown, known, whole.is_data)
        )
        ctx.require(equal(lengths[0], lengths[-1]), "the scanned inputs are equally long")
    ctx.require(less(0, lengths[0]), "there is something to scan")
    body = _body(ctx, "body", len(values), outputs)

    def repeat(carried: Sequence[Value]) -> list[Value] | None:
        return enter(body, [*carried, *slices], less(1, lengths[0]))

    results = enter(body, [*values[:states], *slices], less(0, lengths[0]))
    if results is None:
        raise UnknownShapeError(ctx.describe("never runs, so it scans nothing"))
    for index, state in enumerate(results[:states]):
        if state.shape is None:
            raise UnknownShapeError(state.why_unknown)
        if state.dtype and values[index].dtype not in (None, state.dtype):
            raise InvalidNodeError(f"turns a state of {values[index].dtype} into {state.dtype}")
        ctx.require_shape(index, state.shape, "a state keeps its shape")
    carried, later = _fixed_point(ctx, repeat, results[:states])
    scans = zip(output_axes, results[states:], (later or results)[states:], strict=True)
    return [*carried, *(_stack(ctx, lengths[0], *scan) for scan in scans)]


RULES: dict[str, Callable[[InferenceContext, Enter], list[Value]]] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
}
