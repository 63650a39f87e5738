from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from safe_plugins._arguments import ALIGN_MODES, Integers, Pair, align_mode, extents, pair
from safe_plugins.reference._common import (
    Doubles,
    as_field,
    channels_first,
    channels_last,
    doubles,
    sound_boxes,
)

_UNALIGNED, _INCLUSIVE_END, _ALIGNED = 0, 1, 2  # values of roi_end_mode


class _Axis(NamedTuple):
    """The samples of one box, along one axis, that fall inside the map."""

    bin_count: int
    grid: float  # samples in each bin, inside the map or not
    bins: NDArray[np.intp]  # [samples], ascending
    pixels: NDArray[np.intp]  # [samples, 2], relative to the footprint
    weights: Doubles  # [samples, 2]
    footprint: slice

    def averaging_matrix(self) -> Doubles:
        matrix = np.zeros((self.bin_count, self.footprint.stop - self.footprint.start))
        np.add.at(matrix, (self.bins[:, None], self.pixels), self.weights / self.grid)
        return matrix


def roi_align(
    x: ArrayLike,
    rois: ArrayLike,
    batch_indices: ArrayLike | None,
    *,
    output_size: Pair,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    mode: str = "avg",
) -> Doubles:
    """The average or maximum of the bilinear samples in each bin of each box."""
    features, bins = channels_last(x), pair("output_size", output_size)
    mode, end_mode = ALIGN_MODES[align_mode(mode)], _ALIGNED if aligned else _UNALIGNED
    y = np.zeros((np.shape(rois)[0], *bins, features.shape[3]))
    for box, image, corners in sound_boxes(rois, batch_indices, len(features)):
        axes = _axes(corners, bins, features.shape[1:3], spatial_scale, sampling_ratio, end_mode)
        if axes is None:
            continue
        rows, columns = axes
        patch = features[image, rows.footprint, columns.footprint]
        if mode == "avg":
            y[box] = _weighted(rows.averaging_matrix(), columns.averaging_matrix(), patch)
        else:
            y[box] = _maximum(patch, rows, columns, of_samples=mode == "max_sample")
    return channels_first(y)


@np.errstate(invalid="ignore")
def roi_align_grad(
    grad: ArrayLike,
    rois: ArrayLike,
    batch_indices: ArrayLike | None,
    *,
    input_shape: Integers,
    spatial_scale: float,
    sampling_ratio: int,
    roi_end_mode: int,
) -> Doubles:
    """The adjoint of average ROIAlign."""
    dy, dx = channels_last(grad), channels_last(np.zeros(extents("input_shape", input_shape)))
    if dy.size == 0:
        return channels_first(dx)
    for box, image, corners in sound_boxes(rois, batch_indices, len(dx)):
        axes = _axes(
            corners, dy.shape[1:3], dx.shape[1:3], spatial_scale, sampling_ratio, roi_end_mode
        )
        if axes is not None:
            rows, columns = axes
            dx[image, rows.footprint, columns.footprint] += _weighted(
                rows.averaging_matrix().T, columns.averaging_matrix().T, dy[box]
            )
    return channels_first(dx)


def _axes(
    corners: list[float],
    bins: tuple[int, ...],
    sizes: tuple[int, ...],
    scale: float,
    ratio: int,
    end_mode: int,
) -> tuple[_Axis, _Axis] | None:
    left, top, right, bottom = corners
    rows = _axis(*_span(top, bottom, as_field(scale), end_mode), bins[0], sizes[0], ratio)
    columns = _axis(*_span(left, right, as_field(scale), end_mode), bins[1], sizes[1], ratio)
    return None if rows is None or columns is None else (rows, columns)


def _span(first: float, last: float, scale: float, end_mode: int) -> tuple[float, float]:
    """The start and length of a box on the map."""
    if end_mode == _UNALIGNED:
        return first * scale, max((last - first) * scale, 1.0)
    if end_mode == _INCLUSIVE_END:
        return first * scale, (last + 1 - first) * scale
    return first * scale - 0.5, (last - first) * scale


def _axis(start: float, length: float, bin_count: int, size: int, ratio: int) -> _Axis | None:
    side = length / bin_count
    grid = float(ratio or math.ceil(as_field(side) if abs(side) < 2**24 else side))
    if grid <= 0:
        return None
    bins = np.arange(bin_count)[:, None]
    if ratio or grid <= size + 4:
        index = np.arange(grid)[None, :]
    else:
        # Samples are then about a pixel apart, so only a run of them can meet the map.
        first = np.floor((-1 - start - bins * side) * grid / side) - 1
        index = np.maximum(first, 0) + np.arange(size + 6)
    # Dividing last keeps a sample that belongs on a pixel or an edge exactly there.
    positions = start + (bins * grid + index + 0.5) * length / (bin_count * grid)
    inside = (index < grid) & (positions >= -1) & (positions <= size)
    if not inside.any():
        return None
    clamped = np.clip(positions[inside], 0, size - 1)[:, None]
    neighbours = np.floor(clamped) + np.arange(2)
    weights = np.abs(clamped - neighbours[:, ::-1])  # not 1 - distance, which loses a tiny weight
    pixels = np.minimum(neighbours, size - 1).astype(np.intp)
    footprint = slice(pixels.min(), pixels.max() + 1)
    return _Axis(bin_count, grid, inside.nonzero()[0], pixels - footprint.start, weights, footprint)


@np.errstate(invalid="ignore")
def _weighted(down: Doubles, across: Doubles, values: Doubles) -> Doubles:
    """down @ values @ across.T in each channel. A zero weight ignores even NaN and infinity."""
    total = _product(down, across, values)
    if np.isfinite(total).all():
        return total
    total = _product(down, across, np.where(np.isfinite(values), values, 0))
    for special, found in (
        (np.nan, np.isnan(values)),
        (np.inf, values == np.inf),
        (-np.inf, values == -np.inf),
    ):
        total += np.where(_product(np.sign(down), np.sign(across), doubles(found)), special, 0)
    return total


def _product(down: Doubles, across: Doubles, values: Doubles) -> Doubles:
    height, width, channels = values.shape
    rows = down @ values.reshape(height, width * channels)
    return across @ rows.reshape(len(down), width, channels)


@np.errstate(invalid="ignore")
def _maximum(patch: Doubles, rows: _Axis, columns: _Axis, *, of_samples: bool) -> Doubles:
    weights = np.multiply.outer(rows.weights, columns.weights)[..., None]
    corners = patch[rows.pixels[..., None, None], columns.pixels]  # [rows, 2, columns, 2, C]
    terms = np.where(weights > 0, weights * corners, 0)
    samples = terms.sum(axis=(1, 3)) if of_samples else terms.max(axis=(1, 3))
    for axis, along in enumerate((rows, columns)):
        lines = np.moveaxis(samples, axis, 0)
        # A sample outside the map takes part as 0.
        is_whole = np.bincount(along.bins, minlength=along.bin_count) == along.grid
        maxima = np.zeros((along.bin_count, *lines.shape[1:]))
        maxima[is_whole] = -np.inf
        for index, line in zip(along.bins, lines, strict=True):
            np.maximum(maxima[index], line, out=maxima[index])
        samples = np.moveaxis(maxima, 0, axis)
    return doubles(samples)
