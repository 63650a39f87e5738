"""The bound of deformable attention."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evidence.bounds.rounding import accumulated
from safe_plugins import reference
from safe_plugins.reference._float64 import Doubles


class WeightedSums(NamedTuple):
    """The parts of each element's bound."""

    samples: int  # K
    magnitude: Doubles  # A
    largest: float  # X

    @property
    def bound(self) -> Doubles:
        underflow = 2.0**-147 * self.samples * (self.largest + 1)
        return accumulated(self.samples + 7) * self.magnitude + underflow


def deformable_attention(
    value: ArrayLike,
    level_shapes: ArrayLike,
    level_starts: ArrayLike,
    locations: ArrayLike,
    weights: ArrayLike,
    *,
    device: str = "cuda",  # every device has the same bound
) -> WeightedSums:
    values, factors = (np.abs(np.asarray(one, np.float64)) for one in (value, weights))
    values[~np.isfinite(values)] = 0  # which have no part in any finite result
    magnitude = reference.deformable_attention(
        values, level_shapes, level_starts, locations, factors
    )
    return WeightedSums(factors.shape[3] * factors.shape[4], magnitude, values.max(initial=0))
