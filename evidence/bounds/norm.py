"""The bound of skip-layer-norm."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from evidence.bounds.rounding import U, accumulated
from safe_plugins import reference
from safe_plugins.reference._float64 import Doubles, as_field, doubles
from safe_plugins.reference._skip_layer_norm import centred_rows

_LONGEST_ROW = 2**26
_LONGEST_CHAIN = 256  # rows that would need a longer one are added in float64
_ROUNDINGS_BEYOND_A_CHAIN = {"cpu": 7, "cuda": 23}


def unrounded_norm(
    x: ArrayLike,
    skip: ArrayLike,
    gamma: ArrayLike,
    beta: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
) -> Doubles:
    """What the bound is measured from. An int8 result is in steps, saturated but not rounded."""
    terms = _terms(x, skip, scales)
    y = reference.skip_layer_norm(*terms, gamma, beta, bias=bias, epsilon=epsilon)
    return y if scales is None else np.clip(y / as_field(scales[2]), -128, 127)


@np.errstate(all="ignore")
def skip_layer_norm(
    x: ArrayLike,
    skip: ArrayLike,
    gamma: ArrayLike,
    beta: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
    device: str,
) -> Doubles:
    """Infinite in a row that is not finite, or is too long."""
    gain, length = doubles(gamma).ravel(), np.size(gamma)
    biases = np.zeros(1) if bias is None else doubles(bias).ravel()
    terms = np.reshape(_terms(x, skip, scales), (2, -1, length))
    centred = centred_rows(terms[0], terms[1], biases)
    deviation = np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + as_field(epsilon))
    deviation[deviation == 0] = np.inf  # a constant row gives beta
    z = centred / deviation

    h = min(math.ceil(length / 64), _LONGEST_CHAIN) + _ROUNDINGS_BEYOND_A_CHAIN[device]
    mean = (terms[0] + terms[1] + biases).mean(axis=1, keepdims=True)
    k = np.minimum(np.abs(mean) / deviation, 5)
    t = np.minimum(np.abs(biases).max() / deviation, 20)
    if scales is not None:
        t += np.minimum(np.abs(terms).max(axis=(0, 2))[:, None] / deviation, 1280)
    p = (h + 4) * (1 + k) + 5 * t
    q = h / 2 + 14 + 2 * (k + t) + U * p**2

    y = np.abs(gain * z + doubles(beta).ravel())
    bound = U * np.abs(gain) * (p + q * np.abs(z)) / (1 - U * (p + q)) + U * y
    bound += 2.0**-149 * (1 + np.abs(gain))
    if scales is not None:
        bound = (bound + accumulated(2) * (y + bound)) / as_field(scales[2])
    is_covered = np.isfinite(bound) & (length <= _LONGEST_ROW)
    return np.where(is_covered, bound, np.inf).reshape(np.shape(x))


def _terms(
    x: ArrayLike, skip: ArrayLike, scales: Sequence[float] | None
) -> tuple[Doubles, Doubles]:
    x_scale, skip_scale, _ = map(as_field, scales or (1, 1, 1))
    return doubles(x) * x_scale, doubles(skip) * skip_scale
