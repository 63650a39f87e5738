"""The boxes that the region operators read."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from safe_plugins.reference._float64 import doubles


def valid_boxes(
    rois: ArrayLike, batch_indices: ArrayLike | None, images: int
) -> Iterator[tuple[int, int, list[float]]]:
    """The row, image and corners (x1, y1, x2, y2) of each box that sets no fault."""
    table = doubles(rois)
    if batch_indices is not None:
        table = np.column_stack([doubles(batch_indices), table])
    for row, (image, *corners) in enumerate(table.tolist()):
        if image.is_integer() and 0 <= image < images and np.isfinite(corners).all():
            yield row, int(image), corners
