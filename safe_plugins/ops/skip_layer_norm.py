"""A residual add and the layer norm after it.

In ONNX it spans several nodes, which `safe_plugins.onnx.match.skip_norms` finds.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from checkers import DType
from safe_plugins._registry import OpDef, register
from safe_plugins._registry.fields import FieldMap
from safe_plugins._registry.torch_ops import TORCH_OPS, Autocast, NewAxis, TorchOp
from safe_plugins._registry.vendor_forms import VendorForm
from safe_plugins._runtime.arguments import number, numbers
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run
from safe_plugins.ops import Features

if TYPE_CHECKING:
    import torch

_SCALED = ("input", "skip", "output")
_TYPE_IDS = {DType.FLOAT32: 0, DType.FLOAT16: 1, DType.INT8: 2}


def skip_layer_norm(
    x: Features,
    skip: Features,
    gamma: Array,
    beta: Array,
    *,
    bias: Array | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
    out: Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Features:
    """The layer norm of `x + skip + bias` over the last axis, ignoring trailing axes of 1.

    The weights are all float32 or all float16. Int8 inputs need `scales`: the value of one step of
    `x`, of `skip` and of the result.
    """
    settings = (
        number("epsilon", epsilon),
        None if scales is None else numbers("scales", scales, _SCALED),
    )
    arrays = x, skip, gamma, beta, bias, out
    return run(OP, arrays, settings, threads, backend, stream)


def torch_skip_layer_norm(
    x: torch.Tensor,
    skip: torch.Tensor,
    gamma: torch.Tensor,
    beta: torch.Tensor,
    *,
    bias: torch.Tensor | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
) -> torch.Tensor:
    """See `safe_plugins.skip_layer_norm`."""
    scales = None if scales is None else numbers("scales", scales, _SCALED)
    epsilon = number("epsilon", epsilon)
    return TORCH_OPS["skip_layer_norm"](x, skip, gamma, beta, bias, epsilon, scales)


def _has_a_row_axis(shape: Sequence[int]) -> bool:
    """Trailing axes of 1 are ignored, so with no others vmap's examples would form one row."""
    return any(size != 1 for size in shape)


OP = register(
    OpDef(
        function=skip_layer_norm,
        plugin="CustomSkipLayerNormPluginDynamic",
        version="6",
        serves=(
            VendorForm("CustomSkipLayerNormPluginDynamic", ("1",), our_version="5"),
            VendorForm("CustomSkipLayerNormPluginDynamic", ("2",)),
        ),
        inputs=("x", "skip"),
        weights=("gamma", "beta", "bias"),
        optional=("bias",),
        fields=FieldMap(
            {"epsilon": "epsilon", "scales": ("input_scale", "skip_scale", "output_scale")},
            # An input of another type is for the checker to refuse.
            derived=lambda x: {"type_id": _TYPE_IDS.get(x.dtype, 0)},
        ),
        torch=TorchOp(
            "(Tensor x, Tensor skip, Tensor gamma, Tensor beta, Tensor? bias, float epsilon, "
            "float[]? scales) -> Tensor",
            Autocast(features=("x", "skip"), float32_on=("cuda",)),  # as torch.layer_norm
            vmap=(NewAxis(("x", "skip"), _has_a_row_axis),),
        ),
    )
)
