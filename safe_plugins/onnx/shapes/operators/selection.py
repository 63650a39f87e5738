"""Shape rules for operators that pick, cut, join or pad."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from checkers import DType
from checkers.expressions import (
    Dim,
    all_of,
    any_of,
    ceil_div,
    equal,
    less,
    less_equal,
    product,
    truth,
)
from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.ir.profile import MAX_EXTENT
from safe_plugins.onnx.shapes import bounds
from safe_plugins.onnx.shapes.step import Rule, Step, axes_in, axis_in
from safe_plugins.onnx.shapes.values import (
    INTEGER_RANGES,
    MAX_TRACKED,
    Bounds,
    Elements,
    Real,
    Shape,
    Value,
    arrange,
    is_concrete,
    is_small,
)


def _with(shape: Shape, axis: int, *dims: Dim) -> Shape:
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def _slice(step: Step) -> list[Value]:
    dims, elements, node = list(step.shape()), step.value().elements, step.node
    starts: Sequence[Dim] = node.integers("starts") if node.opset < 10 else step.listed(1)
    ends: Sequence[Dim] = node.integers("ends") if node.opset < 10 else step.listed(2)
    axes = axes_in(step.constants(3, "axes") or range(len(starts)), len(dims))
    strides = step.constants(4) or [1] * len(starts)
    if not len(starts) == len(ends) == len(axes) == len(strides) or 0 in strides:
        raise InvalidNodeError("needs as many starts as ends, axes and steps, and no step of 0")

    kept = bounds.rearranged(step, keeps_order=True, keeps_columns=True)
    for axis, start, end, stride in zip(axes, starts, ends, strides, strict=True):
        extent, sizes = dims[axis], step.sizes
        highest = extent if stride > 0 else extent - 1
        first = _clamp(step, start, extent, 0, highest)
        last = _clamp(step, end, extent, 0 if stride > 0 else -1, highest)
        if stride < 0 and end in (2**31 - 1, MAX_EXTENT):  # ONNX Runtime runs on to the front
            last = sizes.either(step.blame("has an end on which runtimes disagree"), last, -1)
        span = sizes.simplify(last - first if stride > 0 else first - last)
        count = dims[axis] = sizes.maximum(ceil_div(span, abs(stride)), 0)
        if count != extent or stride < 0:
            is_only_axis = set(_with(tuple(dims), axis)) <= {1}
            kept = bounds.sliced(step, kept, first, count, stride if is_only_axis else None)
        if elements is not None and isinstance(first, int) and isinstance(count, int):
            elements = elements.take([first + i * stride for i in range(count)], axis)
        else:
            elements = None
    return [step.like(dims, elements, kept)]


def _clamp(step: Step, index: Dim, extent: Dim, lowest: int, highest: Dim) -> Dim:
    sizes = step.sizes
    if index == MAX_EXTENT:  # no extent is larger, whatever its bounds say
        return highest
    counted = sizes.choose(less(index, 0), index + extent, index)
    return sizes.minimum(sizes.maximum(counted, lowest), highest)


def _concat(step: Step) -> list[Value]:
    values = step.values()
    first, *others = shapes = [step.shape(index) for index in range(len(values))]
    axis = axis_in(step.node.integer("axis"), len(first))
    if any(len(other) != len(first) for other in others):
        raise InvalidNodeError("joins tensors of different ranks")
    for other in others:
        for dim, partner in zip(_with(first, axis), _with(other, axis), strict=True):
            step.require(equal(dim, partner), "the shapes differ only along the joined axis")
    columns = zip(*shapes, strict=True)
    agreed = (min(column, key=lambda dim: not isinstance(dim, int)) for column in columns)
    joined = _with(tuple(agreed), axis, sum(shape[axis] for shape in shapes))

    is_tracked = any(value.elements is not None for value in values) and not step.requirements
    if is_tracked and is_small(joined) and len({value.dtype for value in values}) == 1:
        parts = [part for i in range(len(values)) if (part := step.elements(i)) is not None]
        if len(parts) == len(values):
            return [step.like(joined, np.concatenate(parts, axis))]
    return [step.like(joined, None, bounds.joined(step, values, axis == len(first) - 1))]


def _split(step: Step) -> list[Value]:
    shape, elements, node = step.shape(), step.value().elements, step.node
    axis, count = axis_in(node.integer("axis", 0), len(shape)), max(len(node.outputs), 1)
    extent = shape[axis]
    parts: Sequence[Dim] = step.listed(1) if step.has(1) else node.integers("split", ())
    if not parts and node.opset >= 18:
        chunk = ceil_div(extent, count)
        parts = [*[chunk] * (count - 1), extent - chunk * (count - 1)]
    parts = parts or [extent // count] * count
    if len(parts) != count or node.integer("num_outputs", count) != count:
        raise InvalidNodeError("needs as many parts as it has outputs")
    is_whole = equal(step.sizes.simplify(sum(parts) - extent), 0)
    step.require(all_of([is_whole, *(less(-1, part) for part in parts)]), "the parts fill the axis")
    if elements is None or step.requirements or not is_concrete(parts):
        return [step.like(_with(shape, axis, part), None, bounds.subset(step)) for part in parts]
    pieces = np.split(elements, np.cumsum(parts)[:-1], axis)
    return [step.like(piece.shape, piece) for piece in pieces]


def _pad(step: Step) -> list[Value]:
    dims = list(step.shape())
    pads: Sequence[Dim] = step.node.integers("pads") if step.node.opset < 11 else step.listed(1)
    listed = step.constants(3)
    axes = axes_in(range(len(dims)) if listed is None else listed, len(dims))
    if len(pads) != 2 * len(axes):
        raise InvalidNodeError(f"has {len(pads)} pads for {len(axes)} axes")
    mode = step.node.choice("mode", "constant", "reflect", "edge", "wrap")
    if step.has(2):
        step.require(equal(product(step.shape(2)), 1), "the constant is a single value")
    is_empty = any_of(equal(dim, 0) for dim in dims)
    if mode == "wrap":
        step.require(equal(is_empty, 0), "a tensor that wraps around is not empty")
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        extent, sizes = dims[axis], step.sizes
        dims[axis] = sizes.simplify(extent + before + after)
        step.require(less(-1, dims[axis]), "negative pads remove no more than there is")
        if mode != "constant":
            kept = extent + sizes.minimum(before, 0) + sizes.minimum(after, 0)
            stays_empty = any_of([less(0, extent), equal(dims[axis], 0)])
            step.require(
                sizes.choose(is_empty, stays_empty, less(0, kept)), "there is an edge to repeat"
            )
        if mode == "reflect":
            fits = any_of([is_empty, less(sizes.maximum(before, after), kept)])
            step.require(fits, "a reflecting pad is shorter than its axis")
    return [step.like(dims, _padded(step, pads) if mode == "constant" and listed is None else None)]


def _padded(step: Step, pads: Sequence[Dim]) -> Elements | None:
    """Exporters pad a list of pads."""
    source = step.value()
    if source.elements is None or source.dtype not in INTEGER_RANGES or source.elements.ndim != 1:
        return None
    fill = step.dims(2) if step.has(2) else [0]
    if not is_concrete(pads) or len(fill) != 1 or not 0 <= min(pads) <= max(pads) <= MAX_TRACKED:
        return None
    padded = [*fill * pads[0], *source.elements.tolist(), *fill * pads[1]]
    return arrange(padded, [len(padded)]) if len(padded) <= MAX_TRACKED else None


def _top_k(step: Step) -> list[Value]:
    shape = step.shape()
    axis = axis_in(step.node.integer("axis", -1), len(shape))
    counts: Sequence[Dim] = [step.node.integer("k")] if step.node.opset < 10 else step.listed(1)
    if len(counts) != 1:
        raise InvalidNodeError("needs one k")
    step.require(
        all_of([less(-1, counts[0]), less_equal(counts[0], shape[axis])]), "k fits the axis"
    )
    top = _with(shape, axis, counts[0])
    positions = None if step.reads_data else Bounds(0, shape[axis] - 1, is_tight=False)
    return [
        step.like(top, None, bounds.subset(step)),
        step.output(DType.INT64, top, None, positions),
    ]


def _count(step: Step, most: Dim) -> Dim:
    count = step.unknown("gives a size that depends on data", 0, step.sizes.bounds(most)[1])
    if step.reads_data:
        step.sizes.from_data(count)
    return count if step.sizes.reasons(most) else step.sizes.minimum(count, most)


def _non_zero(step: Step) -> list[Value]:
    shape, sizes, source = step.shape(), step.sizes, step.value()
    rank = len(shape) or step.unknown("takes a scalar, on which runtimes disagree", 0, 1)
    if shape and source.elements is not None and source.dtype in INTEGER_RANGES:
        flags = [sizes.simplify(truth(element)) for element in step.dims(0)]
        if is_concrete(flags):
            found = Constant.of(np.array(np.reshape(flags, source.elements.shape).nonzero()))
            return [Value.of(found)]
        count = sum(flags)
    elif bounds.is_never_zero(step):  # how old exports count from 0 to a size
        count = product(shape)
    else:
        count = _count(step, product(shape))
    if len(shape) == 1 and not source.is_data:
        is_all = count == shape[0]
        positions = Bounds(0, sizes.simplify(shape[0] - 1), is_all, 1 if is_all else None)
        return [step.output(DType.INT64, (rank, count), None, positions)]
    return [step.output(DType.INT64, (rank, count))]


def _non_max_suppression(step: Step) -> list[Value]:
    boxes, scores = step.shape(0), step.shape(1)
    if len(boxes) != 3 or len(scores) != 3:
        raise InvalidNodeError("needs boxes and scores of rank 3")
    step.require_shape(0, (scores[0], scores[2], 4), "each score has a box of 4 numbers")
    for index in filter(step.has, (2, 3, 4)):
        step.require(equal(product(step.shape(index)), 1), "each limit is a single value")
    overlap = step.value(3).elements if step.has(3) else None
    if overlap is not None and overlap.size == 1 and isinstance(real := overlap.item(), Real):
        step.require(int(real.high >= 0 and real.low <= 1), "iou_threshold lies between 0 and 1")
    return [step.output(DType.INT64, (_count(step, product(scores)), 3))]


RULES: dict[str, Rule] = {
    "Slice": _slice,
    "Concat": _concat,
    "Split": _split,
    "Pad": _pad,
    "TopK": _top_k,
    "NonZero": _non_zero,
    "NonMaxSuppression": _non_max_suppression,
}
