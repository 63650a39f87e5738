"""Max pooling, in float64."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from safe_plugins._runtime.arguments import Pair, pair, sides
from safe_plugins.reference._float64 import Doubles, with_zeros_ordered, with_zeros_restored


def max_pool(
    x: ArrayLike,
    *,
    kernel: Pair,
    stride: Pair,
    padding: Pair = (0, 0, 0, 0),
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
) -> Doubles:
    """The maximum of each window's elements that lie inside the input."""
    pads = sides("padding", padding)
    windows = pair("kernel", kernel), pair("stride", stride), pair("dilation", dilation)
    y = with_zeros_ordered(x)
    for axis, (taps, step, gap) in enumerate(zip(*windows, strict=True)):
        before, size = pads[axis], y.shape[2 + axis]
        slack = size + before + pads[2 + axis] - gap * (taps - 1) - 1
        count = (-(-slack // step) if ceil_mode else slack // step) + 1
        starts = np.arange(count) * step - before
        if ceil_mode and starts[-1] >= size:
            starts = starts[:-1]
        y = _pool_axis(y, 2 + axis, starts.tolist(), taps, gap)
    return with_zeros_restored(y)


def _pool_axis(x: Doubles, axis: int, starts: list[int], taps: int, gap: int) -> Doubles:
    lines = np.ascontiguousarray(np.moveaxis(x, axis, 0))
    maxima = [
        lines[start if start >= 0 else start % gap : start + gap * (taps - 1) + 1 : gap].max(axis=0)
        for start in starts
    ]
    return np.moveaxis(np.stack(maxima), 0, axis)
