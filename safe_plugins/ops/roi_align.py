"""ROIAlign: bilinear samples of each box, pooled to a fixed grid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

from safe_plugins._registry import OpDef, register
from safe_plugins._registry.fields import Enumerated, FieldMap
from safe_plugins._registry.onnx_forms import OnnxContext, OnnxNode
from safe_plugins._registry.torch_ops import TORCH_OPS, Autocast, Linear, TorchOp
from safe_plugins._registry.vendor_forms import VendorForm
from safe_plugins._runtime.arguments import Pair, choice, flag, integer, number, pair
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run
from safe_plugins.errors import refusal
from safe_plugins.ops import Features
from safe_plugins.ops._regions import ALIGNED, BOXES, INDICES, SHARED_BOXES, SHARED_MAPS, UNALIGNED

if TYPE_CHECKING:
    import torch

_MODES = ("max", "avg", "max_sample")  # in the order of the field's values


def roi_align(
    x: Features,
    rois: Array,
    batch_indices: Array | None,
    *,
    output_size: Pair,
    spatial_scale: float,
    sampling_ratio: SupportsIndex,
    aligned: bool,
    mode: str = "avg",
    out: Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Features:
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
        choice("mode", mode, _MODES),
    )
    arrays = x, rois, batch_indices, out
    return run(OP, arrays, settings, threads, backend, stream)


def torch_roi_align(
    x: torch.Tensor,
    rois: torch.Tensor,
    batch_indices: torch.Tensor | None,
    *,
    output_size: Pair,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    mode: str = "avg",
) -> torch.Tensor:
    """See `safe_plugins.roi_align`."""
    return TORCH_OPS["roi_align"](
        x,
        rois,
        batch_indices,
        pair("output_size", output_size),
        number("spatial_scale", spatial_scale),
        integer("sampling_ratio", sampling_ratio),
        flag("aligned", aligned),
        choice("mode", mode, _MODES),
    )


def _from_onnx(node: OnnxNode, context: OnnxContext) -> dict[str, Any]:
    transformation = node.choice(
        "coordinate_transformation_mode", "half_pixel", "output_half_pixel"
    )
    return {
        "aligned": node.opset >= 16 and transformation == "half_pixel",
        "mode": node.choice("mode", "avg", "max"),
        "output_size": (node.integer("output_height", 1), node.integer("output_width", 1)),
        "sampling_ratio": node.integer("sampling_ratio", 0),
        "spatial_scale": node.real("spatial_scale", 1.0),
    }


def _require_average(size: Any, scale: float, ratio: int, aligned: bool, mode: str) -> None:
    if mode != "avg":
        raise refusal(f"roi_align has a gradient only in mode 'avg', not {mode!r}")


def _transpose(input_shape: Sequence[int], grad: torch.Tensor, *arguments: Any) -> torch.Tensor:
    rois, indices, _, scale, ratio, aligned, _ = arguments
    end_mode = ALIGNED if aligned else UNALIGNED
    return TORCH_OPS["roi_align_grad"](grad, rois, indices, input_shape, scale, ratio, end_mode)


OP = register(
    OpDef(
        function=roi_align,
        plugin="ROIAlign_TRT",
        version="2",
        inputs=("x", *BOXES),
        optional=INDICES,
        can_fault=True,
        fields=FieldMap(
            {
                "output_size": ("output_height", "output_width"),
                "spatial_scale": "spatial_scale",
                "sampling_ratio": "sampling_ratio",
                "aligned": "coordinate_transformation_mode",
                "mode": Enumerated("mode", _MODES),
            }
        ),
        onnx={"RoiAlign": _from_onnx},
        serves=(VendorForm("ROIAlign_TRT", ("1",)),),
        torch=TorchOp(
            "(Tensor x, Tensor rois, Tensor? batch_indices, SymInt[] output_size, "
            "float spatial_scale, SymInt sampling_ratio, bool aligned, str mode) -> Tensor",
            Autocast(features=("x",)),
            vmap=(SHARED_BOXES, SHARED_MAPS),
            derivative=Linear(_transpose, _require_average),
        ),
    )
)
