"""ROI pooling, in float64."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from safe_plugins._runtime.arguments import Pair, pair
from safe_plugins.reference._boxes import valid_boxes
from safe_plugins.reference._float64 import (
    Doubles,
    channels_last,
    with_zeros_ordered,
    with_zeros_restored,
)

_FARTHEST_CORNER = 2.0**29


def roi_pool(
    x: ArrayLike,
    rois: ArrayLike,
    batch_indices: ArrayLike | None,
    *,
    output_size: Pair,
    spatial_scale: float,
) -> Doubles:
    """The maximum of each bin of each box. The bins' edges are defined in float32."""
    pixels = channels_last(with_zeros_ordered(x))
    images, height, width, channels = pixels.shape
    rows, columns = pair("output_size", output_size)
    y = np.zeros((np.shape(rois)[0], channels, rows, columns))
    for box, image, corners in valid_boxes(rois, batch_indices, images):
        left, top, right, bottom = (_cell(corner, spatial_scale) for corner in corners)
        column_bins = _bins(left, right, columns, width)
        for row, row_bin in _bins(top, bottom, rows, height):
            for column, column_bin in column_bins:
                y[box, :, row, column] = pixels[image, row_bin, column_bin].max(axis=(0, 1))
    return with_zeros_restored(y)


def _cell(corner: float, scale: float) -> int:
    scaled = float(np.float32(corner) * np.float32(scale))
    return int(math.copysign(math.floor(min(abs(scaled), _FARTHEST_CORNER) + 0.5), scaled))


def _bins(first: int, last: int, count: int, size: int) -> list[tuple[int, slice]]:
    """The index and the cells of each bin that is not empty."""
    length = np.float32(max(last - first + 1, 1)) / np.float32(count)
    edges = (np.arange(count + 1, dtype=np.float32) * length).tolist()
    spans = (
        (max(first + math.floor(edges[index]), 0), min(first + math.ceil(edges[index + 1]), size))
        for index in range(count)
    )
    return [(index, slice(start, end)) for index, (start, end) in enumerate(spans) if start < end]
