"""Shape rules for the nodes that stand for one of TensorRT's layers, in that layer's terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from onnx import helper

from checkers import DType
from checkers.expressions import Dim, all_of, any_of, equal, less, less_equal, negation, product
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.operators import elementwise, layout, resize
from safe_plugins.onnx.shapes.requirements import (
    filled,
    positive,
    ranked,
    require_between,
    single,
    size,
    split_evenly,
    with_axis,
)
from safe_plugins.onnx.shapes.step import Rule, Step, axis_in
from safe_plugins.onnx.shapes.values import Shape, Value, arrange

_STANDARD = layout.RULES | resize.RULES


def _as(
    step: Step, op_type: str, *inputs: Value | None, opset: int = 18, **attributes: object
) -> Value:
    """The output of the standard operator that does the same, whose requirements `step` gains."""
    made = {name: helper.make_attribute(name, value) for name, value in attributes.items()}
    node = replace(step.node, op_type=op_type, opset=opset, attributes=made)
    return _STANDARD[op_type](replace(step, node=node, inputs=inputs))[0]


def _listed(dims: Sequence[Dim]) -> Value:
    return Value(DType.INT64, (len(dims),), arrange(dims, (len(dims),)))


def _floor_div(step: Step) -> list[Value]:
    return [step.like(elementwise.broadcast(step, step.shape(0), step.shape(1)))]


def _gather(step: Step) -> list[Value]:
    shape, shared = step.shape(), step.node.integer("nbElementWiseDims", 0)
    axis, indices = axis_in(step.node.integer("axis", 0), len(shape)), step.shape(1)
    if not 0 <= shared <= min(axis, len(indices), 1):
        raise InvalidNodeError(f"cannot have nbElementWiseDims = {shared}")
    require_between(step, 1, -shape[axis], shape[axis] - 1, "each index lies inside the axis")
    batch = elementwise.broadcast(step, shape[:shared], indices[:shared])
    return [step.like((*batch, *with_axis(shape, axis, *indices[shared:])[shared:]))]


def _matmul(step: Step) -> list[Value]:
    matrices, is_vector = [], []
    for index in range(2):
        kind = step.node.choice(f"op_{index}", "none", "transpose", "vector")
        shape = step.shape(index, min_rank=1 if kind == "vector" else 2)
        if kind == "vector":
            shape = (*shape, 1) if index else (*shape[:-1], 1, shape[-1])
        elif kind == "transpose":
            shape = (*shape[:-2], shape[-1], shape[-2])
        matrices.append(shape)
        is_vector.append(kind == "vector")
    left, right = matrices
    if len(left) != len(right):
        raise InvalidNodeError("needs as many batch axes in one input as in the other")
    step.require(equal(left[-1], right[-2]), "the inner dimensions are equal")
    kept = (dim for dim, drop in zip((left[-2], right[-1]), is_vector, strict=True) if not drop)
    return [step.like((*elementwise.broadcast(step, left[:-2], right[:-2]), *kept))]


def _ragged_softmax(step: Step) -> list[Value]:
    shape = ranked(step, 0, 2, 3)
    step.require_shape(1, (*shape[:-1], 1), "each sequence has one bound")
    require_between(step, 1, 0, shape[-1], "the bounds lie within the sequence")
    return [step.like(shape)]


def _resize(step: Step) -> list[Value]:
    stated = step.node.integers("output_dims", ())
    if step.has(1) or stated:
        sizes = _listed(step.dims(1) if step.has(1) else stated)
        return [_as(step, "Resize", step.value(), None, None, sizes)]
    scales = step.node.attributes.get("scales")
    if not scales or not scales.floats:
        raise InvalidNodeError("needs sizes, output_dims or scales")
    return [_as(step, "Resize", step.value(), opset=10, scales=list(scales.floats))]


def _scale(step: Step) -> list[Value]:
    shape = step.shape(min_rank=4)
    covered = {"uniform": (), "channel": shape[-3:-2], "elementwise": shape[-3:]}
    count = product(covered[step.node.choice("mode", *covered)])
    given = sum(bool(step.node.integer(name)) for name in ("scale", "shift", "power"))
    for index in range(1, given + 1):
        step.require(equal(size(step, index), count), "the coefficients fit the mode")
    return [step.like(shape)]


def _permuted(step: Step, shape: Shape, name: str) -> Shape:
    order = step.node.integers(name)[: len(shape)]
    if sorted(order) != list(range(len(shape))):
        raise InvalidNodeError(f"has {name} = {list(order)} for a tensor of rank {len(shape)}")
    return tuple(shape[axis] for axis in order)


def _shuffle(step: Step) -> list[Value]:
    node, shape = step.node, _permuted(step, step.shape(), "first_perm")
    keeps_zero = int(not node.integer("zero_is_placeholder"))
    if step.has(1) or "reshape_dims" in node.attributes:
        target = _listed(step.dims(1) if step.has(1) else node.integers("reshape_dims"))
        shape = _as(step, "Reshape", step.like(shape), target, allowzero=keeps_zero).shape or ()
    return [step.like(_permuted(step, shape, "second_perm"))]


def _slice(step: Step) -> list[Value]:
    shape, is_static = step.shape(), len(step.inputs) == 1
    starts, counts, strides = lists = [
        step.node.integers(name) if is_static else step.dims(index)
        for index, name in enumerate(("start", "size", "stride"), 1)
    ]
    if any(len(values) != len(shape) for values in lists):
        raise InvalidNodeError("needs a start, a size and a stride for each axis")
    for extent, start, count, stride in zip(shape, starts, counts, strides, strict=True):
        step.require(less_equal(0, count), "no size is negative")
        ends = (start, start + (count - 1) * stride)
        inside = all_of(holds for end in ends for holds in (less(-1, end), less(end, extent)))
        step.require(any_of([inside, negation(filled(counts))]), "the slice lies inside the input")
    return [step.like(counts)]


def _smallest(step: Step) -> list[Value]:
    shape, count = step.shape(), single(step, 1, "K")
    axis = axis_in(step.node.integer("axis"), len(shape))
    step.require(all_of([less(0, count), less_equal(count, shape[axis])]), "k fits the axis")
    found = with_axis(shape, axis, count)
    return [step.like(found), step.output(DType.INT32, found)]


def _collective(step: Step) -> list[Value]:
    kind = step.node.choice(
        "collective_operation", "all_reduce", "reduce", "broadcast", "all_to_all", "all_gather",
        "gather", "reduce_scatter", "scatter",
    )  # fmt: skip
    if kind in ("all_reduce", "reduce", "broadcast"):
        return [step.like(step.shape())]
    first, *others = step.shape(min_rank=1)
    ranks = step.node.integer("group_size", 0) or positive(step, "nb_rank", 1)
    if kind.endswith("gather"):
        return [step.like((first * ranks, *others))]
    share = split_evenly(step, first, ranks, "the ranks divide the first dimension")
    return [step.like((first if kind == "all_to_all" else share, *others))]


RULES: dict[str, Rule] = {
    "TRT_FloorDiv": _floor_div,
    "TRT_Gather": _gather,
    "TRT_MatMul": _matmul,
    "TRT_RaggedSoftmax": _ragged_softmax,
    "TRT_Resize": _resize,
    "TRT_Scale": _scale,
    "TRT_Shuffle": _shuffle,
    "TRT_Slice": _slice,
    "TRT_TopK_Min": _smallest,
    "DistCollective": _collective,
}
