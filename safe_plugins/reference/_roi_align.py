"""ROIAlign and its gradient, in float64."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from safe_plugins._runtime.arguments import Integers, Pair, choice, extents, pair
from safe_plugins.reference._float64 import Doubles, channels_first, channels_last, doubles
from safe_plugins.reference._sampling import (
    ALIGNED,
    UNALIGNED,
    Axis,
    sampled_boxes,
    separable_product,
)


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
    mode = choice("mode", mode, ("avg", "max", "max_sample"))
    end_mode = ALIGNED if aligned else UNALIGNED
    y = np.zeros((np.shape(rois)[0], *bins, features.shape[3]))
    for box, image, rows, columns in sampled_boxes(
        rois, batch_indices, features.shape, bins, spatial_scale, sampling_ratio, end_mode
    ):
        patch = features[image, rows.footprint, columns.footprint]
        if mode == "avg":
            y[box] = _weighted(rows.averaging_matrix(), columns.averaging_matrix(), patch)
        elif patch.size:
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
    for box, image, rows, columns in sampled_boxes(
        rois, batch_indices, dx.shape, dy.shape[1:3], spatial_scale, sampling_ratio, roi_end_mode
    ):
        dx[image, rows.footprint, columns.footprint] += _weighted(
            rows.averaging_matrix().T, columns.averaging_matrix().T, dy[box]
        )
    return channels_first(dx)


@np.errstate(invalid="ignore")
def _weighted(down: Doubles, across: Doubles, values: Doubles) -> Doubles:
    """down @ values @ across.T in each channel. A zero weight ignores even NaN and infinity."""
    total = separable_product(down, across, values)
    if np.isfinite(total).all():
        return total
    total = separable_product(down, across, np.where(np.isfinite(values), values, 0))
    for special, found in (
        (np.nan, np.isnan(values)),
        (np.inf, values == np.inf),
        (-np.inf, values == -np.inf),
    ):
        is_reached = separable_product(np.sign(down), np.sign(across), doubles(found)) > 0
        total += np.where(is_reached, special, 0)
    return total


@np.errstate(invalid="ignore")
def _maximum(patch: Doubles, rows: Axis, columns: Axis, *, of_samples: bool) -> Doubles:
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
