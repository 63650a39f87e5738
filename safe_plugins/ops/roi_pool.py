"""ROI pooling: the maximum of each bin of each box."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from safe_plugins._registry import OpDef, register
from safe_plugins._registry.fields import FieldMap
from safe_plugins._registry.onnx_forms import OnnxContext, OnnxNode
from safe_plugins._registry.torch_ops import TORCH_OPS, Autocast, TorchOp
from safe_plugins._runtime.arguments import Pair, number, pair
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run
from safe_plugins.ops import Features
from safe_plugins.ops._regions import BOXES, INDICES, SHARED_BOXES, SHARED_MAPS

if TYPE_CHECKING:
    import torch


def roi_pool(
    x: Features,
    rois: Array,
    batch_indices: Array | None,
    *,
    output_size: Pair,
    spatial_scale: float,
    out: Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Features:
    """Takes the maximum of each bin of each box, giving [K, C, *output_size].

    The boxes are as for `roi_align`. An empty bin gives 0.
    """
    settings = pair("output_size", output_size), number("spatial_scale", spatial_scale)
    arrays = x, rois, batch_indices, out
    return run(OP, arrays, settings, threads, backend, stream)


def torch_roi_pool(
    x: torch.Tensor,
    rois: torch.Tensor,
    batch_indices: torch.Tensor | None,
    *,
    output_size: Pair,
    spatial_scale: float,
) -> torch.Tensor:
    """See `safe_plugins.roi_pool`."""
    size, scale = pair("output_size", output_size), number("spatial_scale", spatial_scale)
    return TORCH_OPS["roi_pool"](x, rois, batch_indices, size, scale)


def _from_onnx(node: OnnxNode, context: OnnxContext) -> dict[str, Any]:
    scale = node.real("spatial_scale", 1.0)
    if scale > 1:
        context.decline(f"its spatial_scale is {scale:g}, and the plugin's is at most 1")
    return {"output_size": node.integers("pooled_shape"), "spatial_scale": scale}


OP = register(
    OpDef(
        function=roi_pool,
        plugin="ROI_Pool",
        version="1",
        inputs=("x", *BOXES),
        optional=INDICES,
        can_fault=True,
        fields=FieldMap({"output_size": "size", "spatial_scale": "scale"}),
        onnx={"MaxRoiPool": _from_onnx},
        torch=TorchOp(
            "(Tensor x, Tensor rois, Tensor? batch_indices, SymInt[] output_size, "
            "float spatial_scale) -> Tensor",
            Autocast(features=("x",)),
            vmap=(SHARED_BOXES, SHARED_MAPS),
        ),
    )
)
