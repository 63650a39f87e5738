"""What roundings cost."""

import numpy as np
from numpy.typing import ArrayLike

from safe_plugins.reference._float64 import Doubles, doubles

U = 2.0**-24  # the unit roundoff of float32


@np.errstate(divide="ignore")
def accumulated(roundings: ArrayLike) -> Doubles:
    """The relative error after so many float32 roundings: Higham's gamma."""
    total = doubles(roundings) * U
    return total / np.maximum(1 - total, 0)


def once_stored(bound: Doubles, exact: Doubles, dtype: str) -> Doubles:
    """The bound of a float32 result, after that is rounded to the output's type."""
    if dtype == "float16":
        return bound + 2.0**-11 * (np.abs(exact) + bound) + 2.0**-25
    if dtype == "bfloat16":
        return bound + 2.0**-8 * (np.abs(exact) + bound) + 2.0**-134
    return bound + 0.5 if dtype == "int8" else bound
