"""What the layer norm and the RMS norm share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from safe_plugins._registry import OpDef, register
from safe_plugins._registry.fields import FieldMap
from safe_plugins._registry.torch_ops import Autocast, NewAxis, TorchOp
from safe_plugins._registry.vendor_forms import VendorForm

_EPSILON = FieldMap({"epsilon": "epsilon"})


def _has_a_row_axis(shape: Sequence[int]) -> bool:
    """Trailing axes of 1 are ignored, so with no others vmap's examples would form one row."""
    return any(size != 1 for size in shape)


def register_norm(
    function: Callable[..., Any],
    plugin: str,
    weights: tuple[str, ...],
    *,
    version: str = "1",
    serves: Sequence[VendorForm] = (),
    fields: FieldMap = _EPSILON,
    settings: str = "float epsilon",
    has_sum: bool = False,
) -> OpDef:
    """`weights` come before the optional bias. `settings` are in PyTorch's notation."""
    tensors = ", ".join(f"Tensor {name}" for name in ("x", "skip", *weights))
    results = "(Tensor, Tensor)" if has_sum else "Tensor"
    return register(
        OpDef(
            function=function,
            flag="return_sum" if has_sum else "",
            plugin=plugin,
            version=version,
            serves=serves,
            inputs=("x", "skip"),
            weights=(*weights, "bias"),
            optional=("bias",),
            fields=fields,
            can_fault=True,
            faults_show=True,
            torch=TorchOp(
                f"({tensors}, Tensor? bias, {settings}) -> {results}",
                Autocast(features=("x", "skip"), float32_on=("cuda",)),  # as torch.layer_norm
                vmap=(NewAxis(("x", "skip"), _has_a_row_axis),),
            ),
        )
    )
