from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from safe_plugins.reference._common import Doubles, as_field, doubles


@np.errstate(invalid="ignore", divide="ignore")
def skip_layer_norm(
    x: ArrayLike,
    skip: ArrayLike,
    gamma: ArrayLike,
    beta: ArrayLike,
    *,
    bias: ArrayLike | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
) -> Doubles:
    """The layer norm of x + skip + bias. With `scales`, it is rounded and saturated; NaN is 0."""
    x_scale, skip_scale, output_scale = map(as_field, (1, 1, 1) if scales is None else scales)
    total = (doubles(x) * x_scale + doubles(skip) * skip_scale).reshape(-1, np.size(gamma))
    if bias is not None:
        total += doubles(bias).ravel()
    total -= total[:, :1].copy()  # so that a constant row is exactly zero
    centred = total - total.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + as_field(epsilon))
    normal = np.where(deviation == 0, 0, centred / deviation)
    y = (normal * doubles(gamma).ravel() + doubles(beta).ravel()).reshape(np.shape(x))
    if scales is None:
        return y
    return doubles(np.clip(np.rint(np.where(np.isnan(y), 0, y) / output_scale), -128, 127))
