"""Multi-scale deformable attention, in float64."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import ArrayLike

from safe_plugins.reference._float64 import Doubles


@np.errstate(invalid="ignore")
def deformable_attention(
    value: ArrayLike,
    level_shapes: ArrayLike,
    level_starts: ArrayLike,
    locations: ArrayLike,
    weights: ArrayLike,
    *,
    merge_heads: bool = False,
) -> Doubles:
    """The sum over levels and points of weight * bilinear(x * width - 0.5, y * height - 0.5).

    Only pixels inside a level count. A sum that is not finite is NaN.
    """
    values, places, factors = (np.asarray(one, np.float64) for one in (value, locations, weights))
    images, positions, heads, channels = values.shape
    total = np.zeros((images, places.shape[1], heads, channels))
    table = zip(np.asarray(level_shapes).tolist(), np.asarray(level_starts).tolist(), strict=True)
    for level, ((height, width), start) in enumerate(table):
        if min(height, width) < 1 or not 0 <= start <= positions - height * width:
            continue
        for point, down, right in itertools.product(range(places.shape[4]), (0, 1), (0, 1)):
            x, y = np.moveaxis(places[:, :, :, level, point], -1, 0)
            weight = factors[:, :, :, level, point]
            row, row_share = _neighbour(y, height, down)
            column, column_share = _neighbour(x, width, right)
            counts = (row >= 0) & (row < height) & (column >= 0) & (column < width)
            counts &= np.isfinite(weight)
            image, _, head = np.nonzero(counts)
            position = start + (row * width + column)[counts].astype(np.int64)
            share = (weight * row_share * column_share)[counts]
            total[counts] += share[:, None] * values[image, position, head]
    total[~np.isfinite(total)] = np.nan
    return total.reshape(*total.shape[:2], heads * channels) if merge_heads else total


def _neighbour(location: Doubles, size: int, step: int) -> tuple[Doubles, Doubles]:
    """The pixel at or before each position, or the one after that, and its share of the sample."""
    position = location * size - 0.5
    pixel = np.floor(position) + step
    return pixel, 1 - np.abs(position - pixel)
