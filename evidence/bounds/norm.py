"""The bounds of the norms."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from evidence.bounds.rounding import U, accumulated
from safe_plugins import reference
from safe_plugins.reference._float64 import Doubles, as_field, doubles
from safe_plugins.reference._skip_layer_norm import centred_rows, summed_rows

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
    y: Doubles = reference.skip_layer_norm(*terms, gamma, beta, bias=bias, epsilon=epsilon)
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

    h = _roundings_of_a_mean(length, device)
    mean = (terms[0] + terms[1] + biases).mean(axis=1, keepdims=True)
    k = np.minimum(np.abs(mean) / deviation, 5)
    t = np.minimum(np.abs(biases).max() / deviation, 20)
    if scales is not None:
        t += np.minimum(np.abs(terms).max(axis=(0, 2))[:, None] / deviation, 1280)
    p = (h + 4) * (1 + k) + 5 * t
    q = h / 2 + 14 + 2 * (k + t) + U * p**2

    y = np.abs(gain * z + doubles(beta).ravel())
    bound = _bound(gain, z, y, p, q)
    if scales is not None:
        bound = (bound + accumulated(2) * (y + bound)) / as_field(scales[2])
    return _where_covered(bound).reshape(np.shape(x))


@np.errstate(all="ignore")
def skip_rms_norm(
    x: ArrayLike,
    skip: ArrayLike,
    gamma: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    epsilon: float,
    device: str,
) -> Doubles:
    """Infinite in a row that is not finite, or is too long."""
    gain, length = doubles(gamma).ravel(), np.size(gamma)
    sums = summed_rows(x, skip, bias, length)
    root = np.sqrt(np.square(sums).mean(axis=1, keepdims=True) + as_field(epsilon))
    root[np.isinf(root)] = np.nan
    root[root == 0] = np.inf  # a row of zeros gives zeros
    z = sums / root

    t = np.minimum(np.abs(doubles(0 if bias is None else bias)).max() / root, 20)
    p = 2 * t
    q = _roundings_of_a_mean(length, device) / 2 + 14 + 2 * t
    return _where_covered(_bound(gain, z, np.abs(gain * z), p, q)).reshape(np.shape(x))


@np.errstate(all="ignore")
def norm_sum(x: ArrayLike, skip: ArrayLike, bias: ArrayLike | None = None) -> Doubles:
    """Of the second output, which `return_sum` asks for."""
    inner = doubles(x) + doubles(skip)
    if bias is None:
        return U * np.abs(inner)
    total = summed_rows(x, skip, bias, np.size(bias)).reshape(inner.shape)
    return accumulated(2) * np.abs(inner) + U * np.abs(total)


def _roundings_of_a_mean(length: int, device: str) -> int:
    return min(math.ceil(length / 64), _LONGEST_CHAIN) + _ROUNDINGS_BEYOND_A_CHAIN[device]


def _bound(gain: Doubles, z: Doubles, y: Doubles, p: Doubles, q: Doubles) -> Doubles:
    bound = U * np.abs(gain) * (p + q * np.abs(z)) / (1 - U * (p + q)) + U * y
    return doubles(bound + 2.0**-149 * (1 + np.abs(gain)))


def _where_covered(rows: Doubles) -> Doubles:
    return np.where(np.isfinite(rows) & (rows.shape[1] <= _LONGEST_ROW), rows, np.inf)


def _terms(
    x: ArrayLike, skip: ArrayLike, scales: Sequence[float] | None
) -> tuple[Doubles, Doubles]:
    x_scale, skip_scale, _ = map(as_field, scales or (1, 1, 1))
    return doubles(x) * x_scale, doubles(skip) * skip_scale
