"""Computes a tensor that follows from concrete shapes, where its bounds do not settle a rule."""

from __future__ import annotations

import math
import warnings

import numpy as np
from onnx import helper

from safe_plugins.onnx.ir.constants import Array
from safe_plugins.onnx.shapes.values import Real, Value, is_concrete

_MAX_ELEMENTS = 2**24  # of all the tensors on the way
_MAX_LOOPED = 2**19  # ONNX implements these operators with a loop in Python
_LOOPED = ("GatherND", "Scatter", "ScatterElements", "ScatterND")


def evaluate(value: Value) -> Array | None:
    """None if it varies over the profile, is too large, or has no implementation in ONNX."""
    order = _ancestors(value)
    if order is None:
        return None
    arrays: dict[Value, Array] = {}
    for one in order:
        array = _computed(one, arrays) if one.origin else _stated(one)
        if array is None or array.shape != one.shape:
            return None
        arrays[one] = array
    return arrays[value]


def _ancestors(value: Value) -> list[Value] | None:
    """`value` and all that it is computed from, each after its inputs."""
    order: dict[Value, None] = {}
    pending, total = [value], 0
    while pending:
        top = pending[-1]
        if top.is_data or top.shape is None or not is_concrete(top.shape):
            return None
        inputs = top.origin.inputs if top.origin else ()
        if missing := [one for one in inputs if one and one not in order]:
            pending += missing
        elif pending.pop() not in order:
            order[top] = None
            total += math.prod(top.shape)
    return list(order) if total <= _MAX_ELEMENTS else None


def _stated(value: Value) -> Array | None:
    if value.constant:
        return value.constant.try_read()
    if value.elements is None:
        return None
    numbers = [
        one.low if isinstance(one, Real) and one.low == one.high else one
        for one in value.elements.ravel().tolist()
    ]
    if not all(isinstance(number, int | float) for number in numbers):
        return None
    return np.array(numbers, value.dtype).reshape(value.elements.shape)


def _computed(value: Value, arrays: dict[Value, Array]) -> Array | None:
    from onnx.reference import ReferenceEvaluator

    assert value.origin is not None
    node, inputs = value.origin
    largest = max((arrays[one].size for one in inputs if one), default=0)
    if len(node.outputs) != 1 or (node.op_type in _LOOPED and largest > _MAX_LOOPED):
        return None
    proto = helper.make_node(node.op_type, node.inputs, node.outputs)
    for name, attribute in node.attributes.items():
        proto.attribute.append(attribute)
        proto.attribute[-1].name = name
    feed = {name: arrays[one] for name, one in zip(node.inputs, inputs, strict=True) if one}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            (result,) = ReferenceEvaluator(proto, opsets={"": node.opset}).run(None, feed)
    except Exception:  # the evaluator has no error type of its own; the rule stays unproved
        return None
    return np.asarray(result)
