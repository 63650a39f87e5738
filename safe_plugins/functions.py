"""The operators as functions of arrays.

Arrays may have any strides, and may be on the host or on a CUDA device. The result belongs to the
first array's library, on its device and in its format. Every function also takes:

- `out`: where to write the result. It is then what the function returns.
- `threads`: how many threads to use on the CPU; by default, one for each processor.
- `backend`: one of `backends()`; by default, the fastest.
- `stream`: a CUDA stream or its handle; by default, the array library's current stream.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import SupportsIndex, TypeVar

from safe_plugins import _operators
from safe_plugins._runtime import arguments
from safe_plugins._runtime.arguments import Integers, Pair, flag, integer, number, pair
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run
from safe_plugins.formats import Formatted

_Features = TypeVar("_Features", bound=Array | Formatted[Array])


def max_pool(
    x: _Features,
    *,
    kernel: Pair,
    stride: Pair,
    padding: Pair = (0, 0, 0, 0),
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
    out: _Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> _Features:
    """Pools `x` [N, C, H, W], of float32, float16 or int8. Padding never wins, and NaN always does.

    Pairs are (height, width), and `padding` may also be (top, left, bottom, right).
    """
    settings = (
        pair("kernel", kernel),
        pair("stride", stride),
        arguments.sides("padding", padding),
        pair("dilation", dilation),
        flag("ceil_mode", ceil_mode),
    )
    return run(_operators.MAX_POOL, (x, out), settings, threads, backend, stream)


def roi_align(
    x: _Features,
    rois: Array,
    batch_indices: Array | None,
    *,
    output_size: Pair,
    spatial_scale: float,
    sampling_ratio: SupportsIndex,
    aligned: bool,
    mode: str = "avg",
    out: _Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> _Features:
    """Samples each box of `x` [N, C, H, W] bilinearly, giving [K, C, *output_size].

    `rois` is [K, 4], as (x1, y1, x2, y2), or [K, 5] with the batch index first and no
    `batch_indices`. A `sampling_ratio` of 0 adapts to the box. "max" is ONNX's maximum of weighted
    corners, and "max_sample" is mmcv's maximum of samples. A bad box raises `DataFault`.
    """
    settings = (
        pair("output_size", output_size),
        number("spatial_scale", spatial_scale),
        integer("sampling_ratio", sampling_ratio),
        flag("aligned", aligned),
        arguments.align_mode(mode),
    )
    arrays = x, rois, batch_indices, out
    return run(_operators.ROI_ALIGN, arrays, settings, threads, backend, stream)


def roi_pool(
    x: _Features,
    rois: Array,
    batch_indices: Array | None,
    *,
    output_size: Pair,
    spatial_scale: float,
    out: _Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> _Features:
    """Takes the maximum of each bin of each box, giving [K, C, *output_size].

    The boxes are as for `roi_align`. An empty bin gives 0.
    """
    settings = pair("output_size", output_size), number("spatial_scale", spatial_scale)
    arrays = x, rois, batch_indices, out
    return run(_operators.ROI_POOL, arrays, settings, threads, backend, stream)


def roi_align_grad(
    grad: _Features,
    rois: Array,
    batch_indices: Array | None,
    *,
    input_shape: Integers,
    spatial_scale: float,
    sampling_ratio: SupportsIndex,
    roi_end_mode: SupportsIndex,
    out: _Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> _Features:
    """The gradient of average `roi_align` with respect to `x`, whose shape is `input_shape`.

    `roi_end_mode` is 0 for `aligned=False`, 2 or 3 for `aligned=True`, and 1 for Ascend's default,
    in which a box includes its far corner. The result has the same bits on every run.
    """
    settings = (
        arguments.extents("input_shape", input_shape),
        number("spatial_scale", spatial_scale),
        integer("sampling_ratio", sampling_ratio),
        integer("roi_end_mode", roi_end_mode),
    )
    arrays = grad, rois, batch_indices, out
    return run(_operators.ROI_ALIGN_GRAD, arrays, settings, threads, backend, stream)


def skip_layer_norm(
    x: _Features,
    skip: _Features,
    gamma: Array,
    beta: Array,
    *,
    bias: Array | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
    out: _Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> _Features:
    """The layer norm of `x + skip + bias` over the last axis, ignoring trailing axes of 1.

    The weights are all float32 or all float16. Int8 inputs need `scales`: the value of one step of
    `x`, of `skip` and of the result.
    """
    settings = number("epsilon", epsilon), () if scales is None else arguments.int8_scales(scales)
    arrays = x, skip, gamma, beta, bias, out
    return run(_operators.SKIP_LAYER_NORM, arrays, settings, threads, backend, stream)
