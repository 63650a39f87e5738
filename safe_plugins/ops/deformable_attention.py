"""Multi-scale deformable attention, as in Deformable DETR.

In ONNX it spans several nodes, which `safe_plugins.onnx.match.deformable_attention` finds.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from safe_plugins._registry import OpDef, register
from safe_plugins._registry.fields import FieldMap
from safe_plugins._registry.torch_ops import TORCH_OPS, Autocast, JoinAxis, TorchOp
from safe_plugins._registry.vendor_forms import VendorForm
from safe_plugins._runtime.arguments import flag
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run

if TYPE_CHECKING:
    import torch

Value = TypeVar("Value", bound=Array)


def deformable_attention(
    value: Value,
    level_shapes: Array,
    level_starts: Array,
    locations: Array,
    weights: Array,
    *,
    merge_heads: bool = False,
    out: Value | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Value:
    """For each query and head, the weighted sum of bilinear samples, giving [N, Q, M, D].

    `value` is [N, S, M, D]. Level l is the (height, width) `level_shapes[l]`, row by row from
    position `level_starts[l]`. `locations` is [N, Q, M, L, P, 2], as (x, y) where 0 to 1 spans the
    level, and `weights` is [N, Q, M, L, P]. Both have the value's type or float32. A level outside
    the value, a number that is not finite, or a result that overflows raises `DataFault`. With
    `merge_heads`, the result is [N, Q, M * D].
    """
    arrays = value, level_shapes, level_starts, locations, weights, out
    return run(_select(merge_heads), arrays, (), threads, backend, stream)


def torch_deformable_attention(
    value: torch.Tensor,
    level_shapes: torch.Tensor,
    level_starts: torch.Tensor,
    locations: torch.Tensor,
    weights: torch.Tensor,
    *,
    merge_heads: bool = False,
) -> torch.Tensor:
    """See `safe_plugins.deformable_attention`."""
    op = TORCH_OPS[_select(merge_heads).name]
    return op(value, level_shapes, level_starts, locations, weights)


def _select(merge_heads: object) -> OpDef:
    return MERGED if flag("merge_heads", merge_heads) else OP


OP = register(
    OpDef(
        function=deformable_attention,
        plugin="MultiscaleDeformableAttnPlugin_TRT",
        version="2",
        inputs=("value", "level_shapes", "level_starts", "locations", "weights"),
        can_fault=True,
        fields=FieldMap({}),
        serves=(VendorForm("MultiscaleDeformableAttnPlugin_TRT", ("1",)),),
        torch=TorchOp(
            "(Tensor value, Tensor level_shapes, Tensor level_starts, Tensor locations, "
            "Tensor weights) -> Tensor",
            Autocast(features=("value",)),
            vmap=(
                JoinAxis({"locations": 1, "weights": 1}, (1,)),
                JoinAxis({"value": 0, "locations": 0, "weights": 0}, (0,)),
            ),
        ),
    )
)
MERGED = register(
    replace(
        OP, flag="merge_heads", plugin="MMCVMultiScaleDeformableAttention", version="1", serves=()
    )
)
