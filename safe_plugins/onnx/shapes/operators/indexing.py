"""Shape rules for operators that gather or scatter by a tensor of indices."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from checkers.expressions import Dim, all_of, any_of, equal, less_equal, modulo
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.shapes import bounds, evaluation, pointwise
from safe_plugins.onnx.shapes.step import Rule, Step, axis_in
from safe_plugins.onnx.shapes.values import (
    INTEGER_RANGES,
    Bounds,
    Elements,
    Real,
    Shape,
    Value,
    is_concrete,
    is_small,
)

_INSIDE = "each index lies inside the axis"
_UNFOLLOWED = "has indices that are followed only within bounds"


def require_indices(
    step: Step, index: int, limits: Sequence[tuple[Dim, Dim]], rule: str = _INSIDE
) -> None:
    """The input holds indices, or rows of them if there are several inclusive `limits`.

    Indices that come from data are the user's to keep in range.
    """
    indices, sizes = step.value(index), step.sizes
    if indices.elements is not None:
        for dim, allowed in zip(step.dims(index), itertools.cycle(limits)):
            if not (indices.is_data and sizes.reasons(dim)):
                step.require(_between(dim, dim, *allowed), rule)
        return
    whole = indices.bounds
    if whole is None and not indices.is_data:
        whole = Bounds(*INTEGER_RANGES.get(indices.dtype, (0, 0)), is_tight=False)
    is_empty = any_of(equal(dim, 0) for dim in step.shape(index))
    for least, most in limits:
        step.require(any_of([is_empty, less_equal(least, most)]), rule)
    if whole is None:
        return
    conditions = _conditions(step, whole, limits, is_empty)
    is_open = any(holds != 1 and not is_tight for holds, is_tight in conditions)
    if is_open and not indices.is_data and (closer := _closer(step, indices)):
        better = _conditions(step, closer, limits, is_empty)
        conditions = [
            (sizes.simplify(any_of([first, second])), was_tight or is_tight)
            for (first, was_tight), (second, is_tight) in zip(conditions, better, strict=True)
        ]
    for holds, is_tight in conditions:
        if holds != 1 and not is_tight:
            holds = any_of(
                [holds, sizes.unknown(indices.obstacle or step.blame(_UNFOLLOWED), 0, 1)]
            )
        step.require(holds, rule)


def _conditions(
    step: Step, whole: Bounds, limits: Sequence[tuple[Dim, Dim]], is_empty: Dim
) -> list[tuple[Dim, bool]]:
    """For each column: where its bounds lie inside its limits, and whether they are tight."""
    columns = [whole] if len(limits) == 1 else whole.columns
    columns = columns or [replace(whole, is_tight=False)] * len(limits)
    conditions: list[tuple[Dim, bool]] = []
    for column, allowed in zip(columns, limits, strict=True):
        if column is None or isinstance(column.low, Real) or isinstance(column.high, Real):
            conditions.append((1, True))
        else:
            holds = any_of([is_empty, _between(column.low, column.high, *allowed)])
            conditions.append((step.sizes.simplify(holds), column.is_tight))
    return conditions


def _closer(step: Step, indices: Value) -> Bounds | None:
    if indices.dtype not in INTEGER_RANGES:
        return None
    if (array := evaluation.evaluate(indices)) is not None and array.size:
        return Bounds.of(array.astype(np.int64))
    return Bounds(*pointwise.enclose(step, indices), is_tight=False)


def _require_inside(step: Step, extents: Shape) -> None:
    require_indices(step, 1, [(-extent, extent - 1) for extent in extents])


def _between(low: Dim, high: Dim, least: Dim, most: Dim) -> Dim:
    return all_of([less_equal(least, low), less_equal(high, most)])


def _operands(step: Step, shape: Shape) -> tuple[Elements, NDArray[np.intp]] | None:
    """The data and the indices, if the output's elements can be picked from them."""
    source, indices = step.value(0).elements, step.value(1).elements
    if source is None or indices is None or step.requirements or not is_small(shape):
        return None
    return (source, indices.astype(np.intp)) if is_concrete(step.dims(1)) else None


def _gather(step: Step) -> list[Value]:
    shape = step.shape(min_rank=1)
    axis = axis_in(step.node.integer("axis", 0), len(shape))
    gathered = (*shape[:axis], *step.shape(1), *shape[axis + 1 :])
    _require_inside(step, (shape[axis],))
    if known := _operands(step, gathered):
        source, indices = known
        picked = source.take(indices.ravel(), axis)
        return [step.like(gathered, picked.reshape(np.array(gathered, int)))]
    return [step.like(gathered, _chosen(step), bounds.subset(step))]


def _chosen(step: Step) -> Elements | None:
    """One of a range, or of a list of sizes by an index that varies."""
    source, index = step.value(0), step.value(1).elements
    if index is not None and index.size == 1 and len(step.shape()) == 1:
        known = source.bounds
        if (
            known
            and known.step is not None
            and not isinstance(first := known.low if known.step > 0 else known.high, Real)
        ):
            position = modulo(index.item(), step.shape()[0])
            return np.full(index.shape, step.sizes.simplify(first + position * known.step), object)
    if source.elements is None or source.elements.ndim != 1 or source.dtype not in INTEGER_RANGES:
        return None
    if index is None or index.size != 1 or not source.elements.size:
        return None
    position = index.item() % source.elements.size
    total = sum(equal(position, at) * dim for at, dim in enumerate(step.dims(0)))
    return np.full(index.shape, step.sizes.simplify(total), object)


def _along_axis(step: Step) -> tuple[Shape, Shape, int]:
    shape, indices = step.shape(min_rank=1), step.shape(1)
    axis = axis_in(step.node.integer("axis", 0), len(shape))
    if len(indices) != len(shape):
        raise InvalidNodeError("needs data and indices of one rank")
    for other, (dim, limit) in enumerate(zip(indices, shape, strict=True)):
        if other != axis:
            step.require(less_equal(dim, limit), "the indices are no larger than the data")
    _require_inside(step, (shape[axis],))
    return shape, indices, axis


def _gather_elements(step: Step) -> list[Value]:
    shape, gathered, _ = _along_axis(step)
    if len(shape) == 1 and (known := _operands(step, gathered)):
        return [step.like(gathered, known[0][known[1]])]
    return [step.like(gathered, None, bounds.subset(step))]


def _scatter_elements(step: Step) -> list[Value]:
    shape, indices, _ = _along_axis(step)
    step.require_shape(2, indices, "the updates have the shape of the indices")
    return [_scattered(step, shape)]


def _rows(step: Step, batch: int) -> tuple[Shape, Shape]:
    """The shape of the list of rows of indices, and of what each row selects."""
    shape, (*rows, depth) = step.shape(min_rank=1), step.shape(1, min_rank=1)
    if not isinstance(depth, int):
        raise UnknownShapeError(step.blame("has rows of indices whose length varies"))
    if not 0 <= batch <= len(rows) or batch + depth > len(shape):
        raise InvalidNodeError(f"has rows of {depth} indices for a tensor of rank {len(shape)}")
    for dim, other in zip(rows[:batch], shape, strict=False):
        step.require(equal(dim, other), "the data and the indices have the same batch dimensions")
    if depth:
        _require_inside(step, shape[batch : batch + depth])
    return tuple(rows), shape[batch + depth :]


def _gather_nd(step: Step) -> list[Value]:
    rows, selected = _rows(step, step.node.integer("batch_dims", 0))
    shape = (*rows, *selected)
    if len(step.shape()) == 1 and not selected and (known := _operands(step, shape)):
        return [step.like(shape, known[0][known[1]].reshape(np.array(shape, int)))]
    return [step.like(shape, None, bounds.subset(step))]


def _scatter_nd(step: Step) -> list[Value]:
    rows, selected = _rows(step, 0)
    step.require_shape(2, (*rows, *selected), "there is one update for each row of indices")
    return [_scattered(step, step.shape())]


def _scattered(step: Step, shape: Shape) -> Value:
    reduction = step.node.attributes.get("reduction")
    if step.reads_data or (reduction and reduction.s != b"none"):
        return step.like(shape)
    known, updates = _operands(step, shape), step.value(2).elements
    if known and updates is not None and len(shape) == 1 and known[1].size == updates.size:
        elements, positions = known[0].copy(), known[1].ravel() % max(known[0].size, 1)
        if len(set(positions.tolist())) == positions.size:  # otherwise any update may win
            elements[positions] = updates.ravel()
            return step.like(shape, elements)
    return step.like(shape, None, bounds.either(step, [step.value(0), step.value(2)]))


RULES: dict[str, Rule] = {
    "Gather": _gather,
    "GatherElements": _gather_elements,
    "GatherND": _gather_nd,
    "Scatter": _scatter_elements,
    "ScatterElements": _scatter_elements,
    "ScatterND": _scatter_nd,
}
