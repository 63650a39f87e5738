"""A residual add and the RMS norm after it.

In ONNX it spans several nodes, which `safe_plugins.onnx.match.skip_norms` finds.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, overload

from safe_plugins._registry.torch_ops import TORCH_OPS
from safe_plugins._runtime.arguments import flag, number
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run
from safe_plugins.ops import Features
from safe_plugins.ops._norms import register_norm

if TYPE_CHECKING:
    import torch


@overload
def skip_rms_norm(
    x: Features,
    skip: Features,
    gamma: Array,
    *,
    bias: Array | None = None,
    epsilon: float,
    return_sum: Literal[False] = False,
    out: Features | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Features: ...
@overload
def skip_rms_norm(
    x: Features,
    skip: Features,
    gamma: Array,
    *,
    bias: Array | None = None,
    epsilon: float,
    return_sum: Literal[True],
    out: tuple[Features, Features] | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> tuple[Features, Features]: ...
def skip_rms_norm(
    x: Features,
    skip: Features,
    gamma: Array,
    *,
    bias: Array | None = None,
    epsilon: float,
    return_sum: bool = False,
    out: Features | tuple[Features, Features] | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> Features | tuple[Features, Features]:
    """The RMS norm of `x + skip + bias` over the last axis, ignoring trailing axes of 1.

    With `return_sum`, the result is that and the sum. The weights have one float type. A value
    that is not finite, or a result that overflows, raises `DataFault`.
    """
    op = WITH_SUM if flag("return_sum", return_sum) else OP
    settings = (number("epsilon", epsilon),)
    return run(op, (x, skip, gamma, bias, out), settings, threads, backend, stream)


@overload
def torch_skip_rms_norm(
    x: torch.Tensor,
    skip: torch.Tensor,
    gamma: torch.Tensor,
    *,
    bias: torch.Tensor | None = None,
    epsilon: float,
    return_sum: Literal[False] = False,
) -> torch.Tensor: ...
@overload
def torch_skip_rms_norm(
    x: torch.Tensor,
    skip: torch.Tensor,
    gamma: torch.Tensor,
    *,
    bias: torch.Tensor | None = None,
    epsilon: float,
    return_sum: Literal[True],
) -> tuple[torch.Tensor, torch.Tensor]: ...
def torch_skip_rms_norm(
    x: torch.Tensor,
    skip: torch.Tensor,
    gamma: torch.Tensor,
    *,
    bias: torch.Tensor | None = None,
    epsilon: float,
    return_sum: bool = False,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    """See `safe_plugins.skip_rms_norm`."""
    op = WITH_SUM if flag("return_sum", return_sum) else OP
    return TORCH_OPS[op.name](x, skip, gamma, bias, number("epsilon", epsilon))


OP = register_norm(skip_rms_norm, "SkipRMSNorm", ("gamma",))
WITH_SUM = register_norm(skip_rms_norm, "SkipRMSNormWithSum", ("gamma",), has_sum=True)
