"""Requires a tensor of indices to lie in range, unless it comes from data."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from checkers.expressions import Dim, all_of, any_of, equal, less_equal
from safe_plugins.onnx.shapes import bounds_refinement, evaluation
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.values import INTEGER_RANGES, Bounds, Real, Value

_UNFOLLOWED = "has indices that are followed only within bounds"


def require_indices(
    ctx: InferenceContext, index: int, limits: Sequence[tuple[Dim, Dim]], rule: str
) -> None:
    """The input holds indices, or rows of them if there are several inclusive `limits`.

    Indices that come from data are the user's to keep in range.
    """
    indices, sizes = ctx.value(index), ctx.sizes
    if indices.elements is not None:
        for dim, allowed in zip(ctx.dims(index), itertools.cycle(limits)):
            if not (indices.is_data and sizes.reasons(dim)):
                ctx.require(_between(dim, dim, *allowed), rule)
        return
    whole = indices.bounds
    if whole is None and not indices.is_data:
        whole = Bounds(*INTEGER_RANGES.get(indices.dtype, (0, 0)), is_tight=False)
    is_empty = any_of(equal(dim, 0) for dim in ctx.shape(index))
    for least, most in limits:
        ctx.require(any_of([is_empty, less_equal(least, most)]), rule)
    if whole is None:
        return
    conditions = _conditions(ctx, whole, limits, is_empty)
    is_open = any(holds != 1 and not is_tight for holds, is_tight in conditions)
    if is_open and not indices.is_data and (closer := _closer(ctx, indices)):
        better = _conditions(ctx, closer, limits, is_empty)
        conditions = [
            (sizes.simplify(any_of([first, second])), was_tight or is_tight)
            for (first, was_tight), (second, is_tight) in zip(conditions, better, strict=True)
        ]
    for holds, is_tight in conditions:
        if holds != 1 and not is_tight:
            reason = indices.why_unknown or ctx.describe(_UNFOLLOWED)
            holds = any_of([holds, sizes.unknown(reason, 0, 1)])
        ctx.require(holds, rule)


def require_between(ctx: InferenceContext, index: int, low: Dim, high: Dim, rule: str) -> None:
    """Of an optional input's elements, unless they come from data. Both ends are allowed."""
    if ctx.has(index):
        require_indices(ctx, index, [(low, high)], rule)


def _conditions(
    ctx: InferenceContext, whole: Bounds, limits: Sequence[tuple[Dim, Dim]], is_empty: Dim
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
            conditions.append((ctx.sizes.simplify(holds), column.is_tight))
    return conditions


def _closer(ctx: InferenceContext, indices: Value) -> Bounds | None:
    if indices.dtype not in INTEGER_RANGES:
        return None
    if (array := evaluation.evaluate(indices)) is not None and array.size:
        return Bounds.of(array.astype(np.int64))
    return Bounds(*bounds_refinement.enclose(ctx, indices), is_tight=False)


def _between(low: Dim, high: Dim, least: Dim, most: Dim) -> Dim:
    return all_of([less_equal(least, low), less_equal(high, most)])
