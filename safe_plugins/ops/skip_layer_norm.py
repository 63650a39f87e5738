"""A residual add and the layer norm after it.

In ONNX it spans several nodes, which `safe_plugins.onnx.match.skip_norms` finds.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Literal, overload

from checkers import DType
from safe_plugins._registry import OpDef
from safe_plugins._registry.fields import FieldMap
from safe_plugins._registry.torch_ops import TORCH_OPS
from safe_plugins._registry.vendor_forms import VendorForm
from safe_plugins._runtime.arguments import flag, number, numbers
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run
from safe_plugins.errors import refusal
from safe_plugins.ops import Features
from safe_plugins.ops._norms import register_norm

if TYPE_CHECKING:
    import torch

_SCALED = ("input", "skip", "output")
_TYPE_IDS = {DType.FLOAT32: 0, DType.FLOAT16: 1, DType.INT8: 2, DType.BFLOAT16: 7}


@overload
def skip_layer_norm(
    x: Features,
    skip: Features,
    gamma: Array,
    beta: Array,
    *,
    bias: Array | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
    return_sum: Literal[False] = False,
    out: Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Features: ...
@overload
def skip_layer_norm(
    x: Features,
    skip: Features,
    gamma: Array,
    beta: Array,
    *,
    bias: Array | None = None,
    epsilon: float,
    return_sum: Literal[True],
    out: tuple[Features, Features] | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> tuple[Features, Features]: ...
def skip_layer_norm(
    x: Features,
    skip: Features,
    gamma: Array,
    beta: Array,
    *,
    bias: Array | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
    return_sum: bool = False,
    out: Features | tuple[Features, Features] | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Features | tuple[Features, Features]:
    """The layer norm of `x + skip + bias` over the last axis, ignoring trailing axes of 1.

    With `return_sum`, the result is that and the sum. The weights have one float type. Int8 inputs
    have no `return_sum`, and need `scales`: the value of one step of `x`, of `skip` and of the
    result. A value that is not finite, or a result that overflows, raises `DataFault`.
    """
    op, settings = _select(epsilon, scales, return_sum)
    return run(op, (x, skip, gamma, beta, bias, out), settings, threads, backend, stream)


@overload
def torch_skip_layer_norm(
    x: torch.Tensor,
    skip: torch.Tensor,
    gamma: torch.Tensor,
    beta: torch.Tensor,
    *,
    bias: torch.Tensor | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
    return_sum: Literal[False] = False,
) -> torch.Tensor: ...
@overload
def torch_skip_layer_norm(
    x: torch.Tensor,
    skip: torch.Tensor,
    gamma: torch.Tensor,
    beta: torch.Tensor,
    *,
    bias: torch.Tensor | None = None,
    epsilon: float,
    return_sum: Literal[True],
) -> tuple[torch.Tensor, torch.Tensor]: ...
def torch_skip_layer_norm(
    x: torch.Tensor,
    skip: torch.Tensor,
    gamma: torch.Tensor,
    beta: torch.Tensor,
    *,
    bias: torch.Tensor | None = None,
    epsilon: float,
    scales: Sequence[float] | None = None,
    return_sum: bool = False,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    """See `safe_plugins.skip_layer_norm`."""
    op, settings = _select(epsilon, scales, return_sum)
    return TORCH_OPS[op.name](x, skip, gamma, beta, bias, *settings)


def _select(
    epsilon: object, scales: object, return_sum: object
) -> tuple[OpDef, tuple[Hashable, ...]]:
    """The plugin, and its settings."""
    epsilon = number("epsilon", epsilon)
    if not flag("return_sum", return_sum):
        return OP, (epsilon, None if scales is None else numbers("scales", scales, _SCALED))
    if scales is not None:
        raise refusal("return_sum is for floats, and scales is for int8; leave one of them out")
    return WITH_SUM, (epsilon,)


OP = register_norm(
    skip_layer_norm,
    "CustomSkipLayerNormPluginDynamic",
    ("gamma", "beta"),
    version="6",
    serves=(
        VendorForm("CustomSkipLayerNormPluginDynamic", ("1",), our_version="5"),
        VendorForm("CustomSkipLayerNormPluginDynamic", ("2",)),
    ),
    fields=FieldMap(
        {"epsilon": "epsilon", "scales": ("input_scale", "skip_scale", "output_scale")},
        # An input of another type is for the checker to refuse.
        derived=lambda x: {"type_id": _TYPE_IDS.get(x.dtype, 0)},
    ),
    settings="float epsilon, float[]? scales",
)
WITH_SUM = register_norm(skip_layer_norm, "SkipLayerNormWithSum", ("gamma", "beta"), has_sum=True)
