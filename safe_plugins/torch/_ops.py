"""Registers the custom ops, with their fake kernels, derivatives and batching rules."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from safe_plugins import _operators, functions
from safe_plugins._runtime.arguments import align_mode
from safe_plugins.errors import refusal
from safe_plugins.torch import _batching, _derivatives
from safe_plugins.torch._derivatives import Linear
from safe_plugins.torch._shapes import fake_output, memory_format

_UNALIGNED, _INCLUSIVE, _ALIGNED = 0, 1, 2  # values of roi_end_mode
_READS_FAULTS = (torch.Tag.cudagraph_unsafe,)  # which waits for the device, so cannot be captured


def _threads() -> int:
    return int(torch.get_num_threads())


def _as_promised(y: Tensor, x: Tensor) -> Tensor:
    """With the strides of the fake output, and not a view, which autograd would restrict."""
    return y.contiguous(memory_format=memory_format(x)).detach()


@torch.library.custom_op("safe_plugins::max_pool", mutates_args=())
def max_pool(
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool,
) -> Tensor:
    y = functions.max_pool(
        x,
        kernel=kernel,
        stride=stride,
        padding=padding,
        dilation=dilation,
        ceil_mode=ceil_mode,
        threads=_threads(),
    )
    return _as_promised(y, x)


@torch.library.custom_op("safe_plugins::roi_align", mutates_args=(), tags=_READS_FAULTS)
def roi_align(
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor | None,
    output_size: Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    mode: str,
) -> Tensor:
    y = functions.roi_align(
        x,
        rois,
        batch_indices,
        output_size=output_size,
        spatial_scale=spatial_scale,
        sampling_ratio=sampling_ratio,
        aligned=aligned,
        mode=mode,
        threads=_threads(),
    )
    return _as_promised(y, x)


@torch.library.custom_op("safe_plugins::roi_pool", mutates_args=(), tags=_READS_FAULTS)
def roi_pool(
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor | None,
    output_size: Sequence[int],
    spatial_scale: float,
) -> Tensor:
    y = functions.roi_pool(
        x,
        rois,
        batch_indices,
        output_size=output_size,
        spatial_scale=spatial_scale,
        threads=_threads(),
    )
    return _as_promised(y, x)


@torch.library.custom_op("safe_plugins::roi_align_grad", mutates_args=(), tags=_READS_FAULTS)
def roi_align_grad(
    grad: Tensor,
    rois: Tensor,
    batch_indices: Tensor | None,
    input_shape: Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    roi_end_mode: int,
) -> Tensor:
    dx = functions.roi_align_grad(
        grad,
        rois,
        batch_indices,
        input_shape=input_shape,
        spatial_scale=spatial_scale,
        sampling_ratio=sampling_ratio,
        roi_end_mode=roi_end_mode,
        threads=_threads(),
    )
    return _as_promised(dx, grad)


@torch.library.custom_op("safe_plugins::skip_layer_norm", mutates_args=())
def skip_layer_norm(
    x: Tensor,
    skip: Tensor,
    gamma: Tensor,
    beta: Tensor,
    bias: Tensor | None,
    epsilon: float,
    scales: Sequence[float] | None,
) -> Tensor:
    y = functions.skip_layer_norm(
        x, skip, gamma, beta, bias=bias, epsilon=epsilon, scales=scales, threads=_threads()
    )
    return _as_promised(y, x)


def _fake_roi_align(*arguments: Any) -> Tensor:
    return fake_output(_operators.ROI_ALIGN, *arguments[:-1], align_mode(arguments[-1]))


def _fake_skip_layer_norm(*arguments: Any) -> Tensor:
    return fake_output(_operators.SKIP_LAYER_NORM, *arguments[:-1], arguments[-1] or ())


max_pool.register_fake(lambda *arguments: fake_output(_operators.MAX_POOL, *arguments))
roi_align.register_fake(_fake_roi_align)
roi_pool.register_fake(lambda *arguments: fake_output(_operators.ROI_POOL, *arguments))
roi_align_grad.register_fake(lambda *arguments: fake_output(_operators.ROI_ALIGN_GRAD, *arguments))
skip_layer_norm.register_fake(_fake_skip_layer_norm)


def _require_average(size: Any, scale: float, ratio: int, aligned: bool, mode: str) -> None:
    if mode != "avg":
        raise refusal(f"roi_align has a gradient only in mode 'avg', not {mode!r}")


def _roi_align_transposed(input_shape: Sequence[int], *arguments: Any) -> Tensor:
    grad, rois, batch_indices, _, scale, ratio, aligned, _ = arguments
    end_mode = _ALIGNED if aligned else _UNALIGNED
    dx: Tensor = roi_align_grad(grad, rois, batch_indices, input_shape, scale, ratio, end_mode)
    return dx


def _roi_align_grad_transposed(grad_shape: Sequence[int], *arguments: Any) -> Tensor:
    x, rois, batch_indices, _, scale, ratio, end_mode = arguments
    if end_mode == _INCLUSIVE:
        raise refusal("roi_align_grad has no gradient with roi_end_mode 1, which roi_align lacks")
    aligned = end_mode != _UNALIGNED
    y: Tensor = roi_align(x, rois, batch_indices, grad_shape[2:], scale, ratio, aligned, "avg")
    return y


_OPS = torch.ops.safe_plugins

for _op, _rule, _linear in (
    (_OPS.max_pool, _batching.pool, None),
    (_OPS.roi_align, _batching.regions, Linear(_roi_align_transposed, _require_average)),
    (_OPS.roi_pool, _batching.regions, None),
    (_OPS.roi_align_grad, _batching.region_gradients, Linear(_roi_align_grad_transposed)),
    (_OPS.skip_layer_norm, _batching.rows, None),
):
    _batching.register(_op.default, _rule)
    _derivatives.register(_op.default, _linear)
