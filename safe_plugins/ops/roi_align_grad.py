"""The gradient of average ROIAlign. ONNX has no such operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

from checkers import Tensor
from checkers.expressions import Dim
from safe_plugins._registry import OpDef, register
from safe_plugins._registry.fields import FieldMap
from safe_plugins._registry.torch_ops import TORCH_OPS, Autocast, JoinAxis, Linear, TorchOp
from safe_plugins._runtime.arguments import Integers, extents, integer, number
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run
from safe_plugins.errors import refusal
from safe_plugins.ops import Features
from safe_plugins.ops._regions import BOXES, INCLUSIVE_END, INDICES, UNALIGNED

if TYPE_CHECKING:
    import torch


def roi_align_grad(
    grad: Features,
    rois: Array,
    batch_indices: Array | None,
    *,
    input_shape: Integers,
    spatial_scale: float,
    sampling_ratio: SupportsIndex,
    roi_end_mode: SupportsIndex,
    out: Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Features:
    """The gradient of average `roi_align` with respect to `x`, whose shape is `input_shape`.

    `roi_end_mode` is 0 for `aligned=False`, 2 or 3 for `aligned=True`, and 1 for Ascend's default,
    in which a box includes its far corner. The result has the same bits on every run.
    """
    settings = (
        extents("input_shape", input_shape),
        number("spatial_scale", spatial_scale),
        integer("sampling_ratio", sampling_ratio),
        integer("roi_end_mode", roi_end_mode),
    )
    arrays = grad, rois, batch_indices, out
    return run(OP, arrays, settings, threads, backend, stream)


def torch_roi_align_grad(
    grad: torch.Tensor,
    rois: torch.Tensor,
    batch_indices: torch.Tensor | None,
    *,
    input_shape: Integers,
    spatial_scale: float,
    sampling_ratio: int,
    roi_end_mode: int,
) -> torch.Tensor:
    """See `safe_plugins.roi_align_grad`."""
    return TORCH_OPS["roi_align_grad"](
        grad,
        rois,
        batch_indices,
        # A tensor's shape may be symbolic.
        input_shape if isinstance(input_shape, tuple) else extents("input_shape", input_shape),
        number("spatial_scale", spatial_scale),
        integer("sampling_ratio", sampling_ratio),
        integer("roi_end_mode", roi_end_mode),
    )


def _pooled_size(grad: Tensor) -> dict[str, Dim]:
    # A gradient of another rank is for the checker to refuse.
    height, width = grad.shape[2:] if len(grad.shape) == 4 else (0, 0)
    return {"pooled_height": height, "pooled_width": width}


def _transpose(grad_shape: Sequence[int], x: torch.Tensor, *arguments: Any) -> torch.Tensor:
    rois, indices, _, scale, ratio, end_mode = arguments
    if end_mode == INCLUSIVE_END:
        raise refusal("roi_align_grad has no gradient with roi_end_mode 1, which roi_align lacks")
    aligned = end_mode != UNALIGNED
    return TORCH_OPS["roi_align"](x, rois, indices, grad_shape[2:], scale, ratio, aligned, "avg")


OP = register(
    OpDef(
        function=roi_align_grad,
        plugin="ROIAlignGrad",
        version="1",
        inputs=("grad", *BOXES),
        optional=INDICES,
        can_fault=True,
        fields=FieldMap(
            {
                "input_shape": "xdiff_shape",
                "spatial_scale": "spatial_scale",
                "sampling_ratio": "sample_num",
                "roi_end_mode": "roi_end_mode",
            },
            derived=_pooled_size,
        ),
        torch=TorchOp(
            "(Tensor grad, Tensor rois, Tensor? batch_indices, SymInt[] input_shape, "
            "float spatial_scale, SymInt sampling_ratio, SymInt roi_end_mode) -> Tensor",
            Autocast(features=("grad",)),
            vmap=(JoinAxis({"grad": 1, "input_shape": 1}, outputs=(1,)),),
            derivative=Linear(_transpose),
        ),
    )
)
