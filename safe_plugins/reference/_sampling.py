"""Where ROIAlign and its backward sample each box."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from safe_plugins.reference._boxes import valid_boxes
from safe_plugins.reference._float64 import Doubles, as_field

UNALIGNED, INCLUSIVE_END, ALIGNED = 0, 1, 2  # values of roi_end_mode


class Axis(NamedTuple):
    """A box along one axis of the map, and those of its samples that fall inside."""

    start: float
    length: float
    bin_count: int
    grid: float  # samples in each bin, inside the map or not
    bins: NDArray[np.intp]  # [samples], ascending
    pixels: NDArray[np.intp]  # [samples, 2], relative to the footprint
    weights: Doubles  # [samples, 2]
    footprint: slice

    def averaging_matrix(self) -> Doubles:
        """The weight of each pixel of the footprint, in each bin."""
        matrix = np.zeros((self.bin_count, self.footprint.stop - self.footprint.start))
        np.add.at(matrix, (self.bins[:, None], self.pixels), self.weights / self.grid)
        return matrix


def sampled_boxes(
    rois: ArrayLike,
    batch_indices: ArrayLike | None,
    map_shape: Sequence[int],
    bins: Sequence[int],
    scale: float,
    ratio: int,
    end_mode: int,
) -> Iterator[tuple[int, int, Axis, Axis]]:
    """The number, image, rows and columns of each valid box. `map_shape` starts with N, H and W."""
    images, height, width = map_shape[:3]
    for box, image, (left, top, right, bottom) in valid_boxes(rois, batch_indices, images):
        rows = _axis(*_span(top, bottom, as_field(scale), end_mode), bins[0], height, ratio)
        columns = _axis(*_span(left, right, as_field(scale), end_mode), bins[1], width, ratio)
        yield box, image, rows, columns


def separable_product(down: Doubles, across: Doubles, values: Doubles) -> Doubles:
    """down @ values @ across.T in each channel, with the channels last."""
    height, width, channels = values.shape
    rows = down @ values.reshape(height, width * channels)
    return across @ rows.reshape(len(down), width, channels)


def _span(first: float, last: float, scale: float, end_mode: int) -> tuple[float, float]:
    """The start and length of a box on the map."""
    if end_mode == UNALIGNED:
        return first * scale, max((last - first) * scale, 1.0)
    if end_mode == INCLUSIVE_END:
        return first * scale, (last + 1 - first) * scale
    return first * scale - 0.5, (last - first) * scale


def _axis(start: float, length: float, bin_count: int, size: int, ratio: int) -> Axis:
    side = length / bin_count
    grid = float(ratio or math.ceil(as_field(side) if abs(side) < 2**24 else side))
    bins = np.arange(bin_count)[:, None]
    if ratio or grid <= size + 4:
        index = np.arange(max(grid, 0))[None, :]
    else:
        # Samples are then about a pixel apart, so only a run of them can meet the map.
        first = np.floor((-1 - start - bins * side) * grid / side) - 1
        index = np.maximum(first, 0) + np.arange(size + 6)
    # Dividing last keeps a sample that belongs on a pixel or an edge exactly there.
    positions = start + (bins * grid + index + 0.5) * length / (bin_count * grid)
    inside = (index < grid) & (positions >= -1) & (positions <= size)
    clamped = np.clip(positions[inside], 0, size - 1)[:, None]
    neighbours = np.floor(clamped) + np.arange(2)
    weights = np.abs(clamped - neighbours[:, ::-1])  # not 1 - distance, which loses a tiny weight
    pixels = np.minimum(neighbours, size - 1).astype(np.intp)
    footprint = slice(pixels.min(), pixels.max() + 1) if pixels.size else slice(0, 0)
    pixels -= footprint.start
    return Axis(start, length, bin_count, grid, inside.nonzero()[0], pixels, weights, footprint)
