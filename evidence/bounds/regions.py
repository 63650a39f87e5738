"""The bounds of ROIAlign and its backward."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evidence.bounds.rounding import accumulated
from safe_plugins.reference._float64 import Doubles, channels_last
from safe_plugins.reference._sampling import (
    ALIGNED,
    UNALIGNED,
    Axis,
    sampled_boxes,
    separable_product,
)

_UNDERFLOW = 2.0**-125  # a rounding that underflows errs by half a roundoff of this
# Longer chains of additions are done in float64.
_MOST_TAPS = 80
_MOST_TERMS = 1600
_ROUNDINGS_OF_A_MAXIMUM = {"max": 4, "max_sample": 9}


class Sums(NamedTuple):
    """The parts of each element's bound. They broadcast to the output's shape."""

    roundings: Doubles  # n, the most that one term goes through
    magnitude: Doubles  # A, or M for a maximum
    position_error: Doubles  # G, what the samples' float64 positions can cost

    @property
    def bound(self) -> Doubles:
        return accumulated(self.roundings) * (self.magnitude + _UNDERFLOW) + self.position_error


def roi_align(
    x: ArrayLike,
    rois: ArrayLike,
    batch_indices: ArrayLike | None,
    *,
    output_size: Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    mode: str = "avg",
    device: str,  # every device has the same bound
) -> Sums:
    magnitudes, count = _magnitudes(x), np.shape(rois)[0]
    largest = magnitudes.max(axis=(1, 2))
    roundings = np.zeros((count, *output_size, 1))
    magnitude = np.zeros((count, *output_size, magnitudes.shape[3]))
    position_error = np.zeros((count, 1, 1, magnitudes.shape[3]))
    sampling = spatial_scale, sampling_ratio, ALIGNED if aligned else UNALIGNED
    for box, image, rows, columns in sampled_boxes(
        rois, batch_indices, magnitudes.shape, output_size, *sampling
    ):
        patch = magnitudes[image, rows.footprint, columns.footprint]
        down, across = rows.averaging_matrix(), columns.averaging_matrix()
        if mode == "avg":
            r, c = np.count_nonzero(down, axis=1)[:, None], np.count_nonzero(across, axis=1)
            roundings[box, ..., 0] = np.minimum(r, _MOST_TAPS) + np.minimum(c, _MOST_TAPS) + 3
            magnitude[box] = separable_product(down, across, patch)
        else:
            roundings[box] = _ROUNDINGS_OF_A_MAXIMUM[mode]
            magnitude[box] = _largest_read(across, _largest_read(down, patch))
        position_error[box] = 2 * _displacement(rows, columns, magnitudes.shape) * largest[image]
    return _channels_first(roundings, magnitude, position_error)


def roi_align_grad(
    grad: ArrayLike,
    rois: ArrayLike,
    batch_indices: ArrayLike | None,
    *,
    input_shape: Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    roi_end_mode: int,
    device: str,  # every device has the same bound
) -> Sums:
    magnitudes, (images, channels, height, width) = _magnitudes(grad), input_shape
    terms = np.zeros((images, height, width, 1))
    magnitude, position_error = np.zeros((2, images, height, width, channels))
    sampling = magnitudes.shape[1:3], spatial_scale, sampling_ratio, roi_end_mode
    boxes = sampled_boxes(rois, batch_indices, terms.shape, *sampling) if magnitudes.size else ()
    for box, image, rows, columns in boxes:
        down, across = rows.averaging_matrix().T, columns.averaging_matrix().T
        reached = image, rows.footprint, columns.footprint
        r, c = np.count_nonzero(down, axis=1), np.count_nonzero(across, axis=1)
        terms[reached] += np.outer(r, c)[..., None]
        magnitude[reached] += separable_product(down, across, magnitudes[box])
        displacement = _displacement(rows, columns, terms.shape)
        near = image, _within(rows, 1 + displacement), _within(columns, 1 + displacement)
        position_error[near] += displacement * magnitudes[box].sum(axis=(0, 1))
    return _channels_first(np.minimum(terms, _MOST_TERMS) + 4, magnitude, position_error)


def _magnitudes(values: ArrayLike) -> Doubles:
    """With the channels last. What is not finite has no part in any finite result."""
    magnitudes = np.abs(channels_last(values))
    return np.where(np.isfinite(magnitudes), magnitudes, 0)


def _channels_first(*parts: Doubles) -> Sums:
    return Sums(*(np.moveaxis(part, -1, 1) for part in parts))


def _displacement(rows: Axis, columns: Axis, map_shape: Sequence[int]) -> float:
    """How far a sample can be from its exact position, down and across together."""
    return 2.0**-49 * (abs(rows.start) + abs(columns.start) + map_shape[1] + map_shape[2])


def _within(axis: Axis, distance: float) -> slice:
    low, high = sorted((axis.start, axis.start + axis.length))
    return slice(max(math.ceil(low - distance), 0), max(math.floor(high + distance) + 1, 0))


def _largest_read(weights: Doubles, values: Doubles) -> Doubles:
    """For each bin, the largest of the lines that it reads. The first two axes change places."""
    return np.stack([values[line > 0].max(axis=0, initial=0) for line in weights], axis=1)
