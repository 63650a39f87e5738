"""How far a test lets each element stray: the derived bound, or less.

The derived bounds are worst cases, which long sums never come near, and they claim nothing outside
their assumptions. So each is capped by a margin that the tests' data is known to meet. The caps are
not bounds, and are promised to nobody.

Each function gives a function of the device, since few tests need more than one.
"""

import functools

import ml_dtypes
import numpy as np

from evidence import bounds
from safe_plugins.reference._skip_layer_norm import centred_rows

FLOAT32_STEP = 2.0**-23


def of_sums(derive, features, *boxes, expected, **arguments):
    @functools.cache
    def on(device):
        sums = derive(features, *boxes, **arguments, device=device)
        # The floor covers boxes so large that their samples cannot be placed.
        cap = 64 * FLOAT32_STEP * sums.magnitude + 1e-9
        return _capped(sums.bound, cap, expected, features.dtype.name)

    return on


def of_norm(x, skip, gamma, beta, *, expected, **arguments):
    @functools.cache
    def on(device):
        bound = bounds.skip_layer_norm(x, skip, gamma, beta, **arguments, device=device)
        return _capped(bound, _norm_cap(x, skip, gamma, beta, **arguments), expected, x.dtype.name)

    return on


def of_rms_norm(x, skip, gamma, *, expected, **arguments):
    """Its bound is tight enough as it is."""

    @functools.cache
    def on(device):
        bound = bounds.skip_rms_norm(x, skip, gamma, **arguments, device=device)
        return bounds.once_stored(bound, expected, x.dtype.name)

    return on


@np.errstate(invalid="ignore")
def _capped(bound, cap, expected, dtype):
    """The smaller of the two, once each has allowed for the rounding to the output's type."""
    if dtype == "int8":
        rounding = 0.5
    else:
        limits = ml_dtypes.finfo(dtype)
        rounding = (np.abs(expected) * float(limits.eps) + float(limits.smallest_subnormal)) / 2
    return np.minimum(bounds.once_stored(bound, expected, dtype), cap + rounding)


@np.errstate(all="ignore")
def _norm_cap(x, skip, gamma, beta, *, bias, epsilon, scales):
    """The sum is rounded at the size of its spread, not of its mean or its terms."""
    x_scale, skip_scale, output_scale = np.float32(scales or (1, 1, 1)).astype(float)
    gamma, beta = gamma.astype(float).ravel(), beta.astype(float).ravel()
    bias = np.zeros(1) if bias is None else bias.astype(float).ravel()
    terms = x.astype(float) * x_scale, skip.astype(float) * skip_scale
    centred = centred_rows(*(term.reshape(-1, gamma.size) for term in terms), bias)
    spread = np.ptp(centred, axis=1, keepdims=True)
    deviation = np.sqrt(centred.var(axis=1, keepdims=True) + epsilon)
    normal = np.nan_to_num(np.abs(centred) / deviation)
    magnification = np.where(spread == 0, 0, spread / deviation)
    magnification += np.fmin(np.abs(bias).max() / deviation, 16)
    size = (1 + magnification) * (1 + normal) * np.abs(gamma) + np.abs(beta)
    return 8 * FLOAT32_STEP * size.reshape(x.shape) / output_scale
