"""Shape rules for If and Loop, which walk their bodies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from checkers import DType
from checkers.expressions import Dim, all_of, less, negation, truth
from safe_plugins.onnx.errors import InvalidNodeError
from safe_plugins.onnx.graph import Graph
from safe_plugins.onnx.profile import MAX_EXTENT
from safe_plugins.onnx.shapes.step import Step
from safe_plugins.onnx.values import INTEGER_RANGES, Value, arrange

Enter: TypeAlias = Callable[[Graph, Sequence[Value], Dim], list[Value] | None]
"""Walks a body that runs where a condition holds. Gives its outputs, or None if it never runs."""


def _body(step: Step, name: str, inputs: int, outputs: int) -> Graph:
    body = step.node.bodies.get(name)
    if body is None or len(body.inputs) != inputs or len(body.outputs) != outputs:
        raise InvalidNodeError(f"needs a {name} with {inputs} inputs and {outputs} outputs")
    return body


def _scalar(step: Step, index: int, default: Dim) -> Dim:
    """A condition or a trip count."""
    if not step.has(index):
        return default
    value = step.value(index)
    if value.elements is not None and value.elements.size == 1 and value.dtype in INTEGER_RANGES:
        return step.dims(index)[0]
    return step.unknown("runs as its data decides")


def _if(step: Step, enter: Enter) -> list[Value]:
    step.value(0)
    condition, count = truth(_scalar(step, 0, 1)), len(step.node.outputs)
    then = enter(_body(step, "then_branch", 0, count), [], condition)
    otherwise = enter(_body(step, "else_branch", 0, count), [], negation(condition))
    if then is None or otherwise is None:
        return then or otherwise or []
    return [_merge(step, condition, *pair) for pair in zip(then, otherwise, strict=True)]


def _merge(step: Step, condition: Dim, then: Value, otherwise: Value) -> Value:
    def pick(first: Dim, second: Dim) -> Dim:
        if step.sizes.reasons(condition):
            return step.sizes.either(step.blame("has branches of different sizes"), first, second)
        return step.sizes.choose(condition, first, second)

    obstacle = then.obstacle or otherwise.obstacle
    if then.shape is None or otherwise.shape is None:
        return Value(None, None, obstacle=obstacle)
    if then.dtype != otherwise.dtype or len(then.shape) != len(otherwise.shape):
        return Value(None, None, obstacle=step.blame("has branches of different ranks or types"))
    shape = tuple(map(pick, then.shape, otherwise.shape))
    first, second = then.elements, otherwise.elements
    is_tracked = then.dtype in INTEGER_RANGES and then.shape == otherwise.shape
    if first is None or second is None or not is_tracked:
        return Value(then.dtype, shape, obstacle=obstacle)
    picked = map(pick, first.ravel().tolist(), second.ravel().tolist())
    return Value(then.dtype, shape, arrange(picked, first.shape))


def _loop(step: Step, enter: Enter) -> list[Value]:
    """Walks the body until the carried shapes cover every iteration.

    Each walk turns the dimensions that it saw change into unknowns, so the walks come to an end.
    """
    initial = [step.value(index) for index in range(2, len(step.inputs))]
    if len(step.node.outputs) < len(initial):
        raise InvalidNodeError("has fewer outputs than values that it carries")
    body = _body(step, "body", 2 + len(initial), 1 + len(step.node.outputs))
    trips = _scalar(step, 0, MAX_EXTENT)
    runs = all_of([less(0, trips), _scalar(step, 1, 1)])
    most = min(step.sizes.bounds(trips)[1], MAX_EXTENT)
    iteration = step.unknown("has a size that follows its iteration count", 0, max(most - 1, 0))
    counters = [Value(DType.INT64, (), arrange([iteration], ())), Value(DType.BOOL, ())]

    carried = [Value(value.dtype, value.shape, obstacle=value.obstacle) for value in initial]
    varying: set[Dim] = set()
    while True:
        outputs = enter(body, [*counters, *carried], runs)
        if outputs is None:
            empty = Value(None, None, obstacle=step.blame("never runs, so it scans nothing"))
            return [*initial, *[empty] * (len(step.node.outputs) - len(initial))]
        widened = [_widen(step, *pair, varying) for pair in zip(carried, outputs[1:], strict=False)]
        if all(new is old for new, old in zip(widened, carried, strict=True)):
            break
        carried = widened

    length = step.unknown("scans as many values as it has iterations", 0, most)
    scans = outputs[1 + len(carried) :]
    return [*carried, *(_stack(step, length, scanned) for scanned in scans)]


def _widen(step: Step, before: Value, after: Value, varying: set[Dim]) -> Value:
    """`before` itself if it covers `after` too."""
    if before.shape is None:
        return before if before.dtype is None else Value(None, None, obstacle=before.obstacle)
    if after.shape is None or (before.dtype, len(before.shape)) != (after.dtype, len(after.shape)):
        obstacle = after.obstacle or step.blame("carries a value whose rank or type changes")
        return Value(None, None, obstacle=obstacle)
    shape = tuple(
        old if old == new or old in varying else step.unknown("carries a size that changes")
        for old, new in zip(before.shape, after.shape, strict=True)
    )
    varying.update(set(shape) - set(before.shape))
    return before if shape == before.shape else Value(before.dtype, shape, obstacle=before.obstacle)


def _stack(step: Step, length: Dim, scanned: Value) -> Value:
    if scanned.shape is None:
        return scanned
    # An unknown inside the body is another number in each iteration, and none outside it.
    dims = (
        step.unknown("scans a size that depends on data") if step.sizes.reasons(dim) else dim
        for dim in scanned.shape
    )
    return Value(scanned.dtype, (length, *dims), obstacle=scanned.obstacle)


RULES: dict[str, Callable[[Step, Enter], list[Value]]] = {"If": _if, "Loop": _loop}
