"""The layer norm and the RMS norm of a residual sum, in float64."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_plugins.reference._float64 import Doubles, as_field, doubles


@np.errstate(invalid="ignore", divide="ignore")
def skip_layer_norm(
    x: ArrayLike,
    skip: ArrayLike,
    gamma: ArrayLike,
    beta: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
    return_sum: bool = False,
) -> Any:
    """The layer norm of x + skip + bias. With `scales`, it is rounded and saturated; NaN is 0."""
    x_scale, skip_scale, output_scale = map(as_field, (1, 1, 1) if scales is None else scales)
    rows = -1, np.size(gamma)
    centred = centred_rows(
        doubles(x).reshape(rows) * x_scale, doubles(skip).reshape(rows) * skip_scale, bias
    )
    deviation = np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + as_field(epsilon))
    normal = np.where(deviation == 0, 0, centred / deviation)
    y = (normal * doubles(gamma).ravel() + doubles(beta).ravel()).reshape(np.shape(x))
    if scales is None:
        return (y, summed_rows(x, skip, bias, rows[1]).reshape(y.shape)) if return_sum else y
    return doubles(np.clip(np.rint(np.where(np.isnan(y), 0, y) / output_scale), -128, 127))


@np.errstate(invalid="ignore", divide="ignore")
def skip_rms_norm(
    x: ArrayLike,
    skip: ArrayLike,
    gamma: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    epsilon: float,
    return_sum: bool = False,
) -> Any:
    """The RMS norm of x + skip + bias. A row that is not finite is NaN throughout."""
    sums = summed_rows(x, skip, bias, np.size(gamma))
    root = np.sqrt(np.square(sums).mean(axis=1, keepdims=True) + as_field(epsilon))
    normal = np.where(root == 0, 0, sums / np.where(np.isinf(root), np.nan, root))
    y = (normal * doubles(gamma).ravel()).reshape(np.shape(x))
    return (y, sums.reshape(y.shape)) if return_sum else y


@np.errstate(invalid="ignore")
def summed_rows(x: ArrayLike, skip: ArrayLike, bias: ArrayLike | None, length: int) -> Doubles:
    """Each row of x + skip + bias, however the terms cancel."""
    x, skip = doubles(x).reshape(-1, length), doubles(skip).reshape(-1, length)
    if bias is None:
        return x + skip
    terms = np.stack(np.broadcast_arrays(x, skip, doubles(bias).ravel()), axis=-1)
    rows: Doubles = terms.sum(axis=-1)
    cancels = np.abs(terms).max(axis=-1) > 2**20 * np.abs(rows)
    rows[cancels] = [math.fsum(three) for three in terms[cancels].tolist()]
    return rows


@np.errstate(invalid="ignore")
def centred_rows(x: Doubles, skip: Doubles, bias: ArrayLike | None) -> Doubles:
    """Each row of x + skip + bias, less its mean. A constant row is exactly zero."""
    terms = np.stack(np.broadcast_arrays(x, skip, doubles(0 if bias is None else bias).ravel()))
    rows = terms.sum(axis=0)
    rows -= rows[:, :1].copy()
    # Where the terms dwarf the spread, float64 has rounded too much of it away.
    for row in np.flatnonzero(np.abs(terms).max(axis=(0, 2)) > 2**20 * rows.std(axis=1)):
        values = terms[:, row].T
        rows[row] = [math.fsum(six) for six in np.hstack([values, 0 * values - values[0]]).tolist()]
    return doubles(rows - rows.mean(axis=1, keepdims=True))
