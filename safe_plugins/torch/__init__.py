"""The operators as custom ops, for `torch.compile`, `torch.export`, `torch.func` and autograd.

The functions take the array functions' arguments, and run on the tensors' device and current
stream. The ops themselves are in `torch.ops.safe_plugins`. Average `roi_align` and
`roi_align_grad` are differentiable with respect to their first input. Any other derivative is
refused.
"""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor

from safe_plugins._runtime.arguments import (
    Integers,
    Pair,
    extents,
    flag,
    int8_scales,
    integer,
    number,
    pair,
    sides,
)
from safe_plugins.torch import _ops

__all__ = ["max_pool", "roi_align", "roi_align_grad", "roi_pool", "skip_layer_norm"]


def max_pool(
    x: Tensor,
    *,
    kernel: Pair,
    stride: Pair,
    padding: Pair = (0, 0, 0, 0),
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
) -> Tensor:
    """See `safe_plugins.max_pool`."""
    y: Tensor = _ops.max_pool(
        x,
        pair("kernel", kernel),
        pair("stride", stride),
        sides("padding", padding),
        pair("dilation", dilation),
        flag("ceil_mode", ceil_mode),
    )
    return y


def roi_align(
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor | None,
    *,
    output_size: Pair,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    mode: str = "avg",
) -> Tensor:
    """See `safe_plugins.roi_align`."""
    y: Tensor = _ops.roi_align(
        x,
        rois,
        batch_indices,
        pair("output_size", output_size),
        number("spatial_scale", spatial_scale),
        integer("sampling_ratio", sampling_ratio),
        flag("aligned", aligned),
        mode,
    )
    return y


def roi_pool(
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor | None,
    *,
    output_size: Pair,
    spatial_scale: float,
) -> Tensor:
    """See `safe_plugins.roi_pool`."""
    size, scale = pair("output_size", output_size), number("spatial_scale", spatial_scale)
    y: Tensor = _ops.roi_pool(x, rois, batch_indices, size, scale)
    return y


def roi_align_grad(
    grad: Tensor,
    rois: Tensor,
    batch_indices: Tensor | None,
    *,
    input_shape: Integers,
    spatial_scale: float,
    sampling_ratio: int,
    roi_end_mode: int,
) -> Tensor:
    """See `safe_plugins.roi_align_grad`."""
    dx: Tensor = _ops.roi_align_grad(
        grad,
        rois,
        batch_indices,
        # A tensor's shape may be symbolic.
        input_shape if isinstance(input_shape, tuple) else extents("input_shape", input_shape),
        number("spatial_scale", spatial_scale),
        integer("sampling_ratio", sampling_ratio),
        integer("roi_end_mode", roi_end_mode),
    )
    return dx


def skip_layer_norm(
    x: Tensor,
    skip: Tensor,
    gamma: Tensor,
    beta: Tensor,
    *,
    bias: Tensor | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
) -> Tensor:
    """See `safe_plugins.skip_layer_norm`."""
    scales = None if scales is None else int8_scales(scales)
    y: Tensor = _ops.skip_layer_norm(x, skip, gamma, beta, bias, number("epsilon", epsilon), scales)
    return y
