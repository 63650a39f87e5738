"""Shape rules for the operators that find, mark or reverse positions along an axis."""

from __future__ import annotations

from checkers import DType
from checkers.expressions import Dim, equal, less
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.arithmetic import convert
from safe_plugins.onnx.shapes.requirements import (
    named_type,
    ranked,
    require_between,
    require_single,
    size,
    with_axis,
)
from safe_plugins.onnx.shapes.step import Rule, Step, axis_in
from safe_plugins.onnx.shapes.values import Real, Value


def _arg_extreme(step: Step) -> list[Value]:
    shape = step.shape()
    axis = axis_in(step.node.integer("axis", 0), len(shape))
    step.require(less(0, shape[axis]), "the axis is not empty")
    kept = [1] * bool(step.node.integer("keepdims", 1))
    return [step.output(DType.INT64, with_axis(shape, axis, *kept))]


def _depth(step: Step) -> Dim:
    """It may be given as a real, which is cut to an integer."""
    require_single(step, 1, "depth")
    elements = step.elements(1)
    if elements is not None and elements.size == 1:
        depth = convert(step, elements.item(), DType.INT64)
        if depth is not None and not isinstance(depth, Real):
            return depth
    return step.unknown("takes its depth from the values of a tensor")


def _one_hot(step: Step) -> list[Value]:
    shape, depth = step.shape(), _depth(step)
    axis = axis_in(step.node.integer("axis", -1), len(shape) + 1)
    step.require(less(0, depth), "depth is positive")
    step.require(equal(size(step, 2), 2), "values holds an off value and an on value")
    return [step.output(step.value(2).dtype, (*shape[:axis], depth, *shape[axis:]))]


def _eye_like(step: Step) -> list[Value]:
    return [step.output(named_type(step, "dtype", step.value().dtype), ranked(step, 0, 2))]


def _trilu(step: Step) -> list[Value]:
    require_single(step, 1, "k")
    return [step.like(step.shape(min_rank=2))]


def _reverse_sequence(step: Step) -> list[Value]:
    shape = step.shape(min_rank=2)
    batch, time = step.node.integer("batch_axis", 1), step.node.integer("time_axis", 0)
    if {batch, time} != {0, 1}:
        raise InvalidNodeError("needs 0 and 1 as its batch_axis and time_axis")
    step.require_shape(1, (shape[batch],), "sequence_lens has one value for each of the batch")
    require_between(step, 1, 0, shape[time], "sequence_lens lie within the sequence")
    return [step.like(shape)]


RULES: dict[str, Rule] = {
    **dict.fromkeys(("ArgMax", "ArgMin"), _arg_extreme),
    "OneHot": _one_hot,
    "EyeLike": _eye_like,
    "Trilu": _trilu,
    "ReverseSequence": _reverse_sequence,
}
