"""Registers an operator as a custom op, with a kernel for each of PyTorch's features."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import repeat
from typing import Any, get_type_hints

import torch

from safe_plugins._registry import OpDef
from safe_plugins._registry.torch_ops import TORCH_OPS
from safe_plugins.torch._autocast import autocast_kernel
from safe_plugins.torch._batching import vmap_kernel
from safe_plugins.torch._derivatives import autograd_kernel
from safe_plugins.torch._fake import fake_kernel
from safe_plugins.torch._outputs import map_outputs, memory_format

_LIBRARY = torch.library.Library("safe_plugins", "IMPL")


def define(op: OpDef, function: Callable[..., Any]) -> None:
    """`function` is the operator's function on tensors, which calls the op."""
    _rename(function, op.function.__name__)

    def kernel(*arguments: Any) -> Any:
        named = dict(zip(op.parameters, arguments, strict=True))
        result = op.function(**named, **op.flags, threads=torch.get_num_threads())
        return map_outputs(_like_fake_output, result, repeat(arguments[0]))

    # Reading the fault word waits for the device, so it cannot be captured.
    tags = (torch.Tag.cudagraph_unsafe,) if op.can_fault and not op.faults_show else ()
    custom_op = torch.library.custom_op(
        f"safe_plugins::{op.name}", kernel, mutates_args=(), schema=op.torch.schema, tags=tags
    )
    custom_op.register_fake(partial(fake_kernel, op))
    overload = TORCH_OPS[op.name] = getattr(torch.ops.safe_plugins, op.name).default
    torch.library.register_vmap(overload, partial(vmap_kernel, op))
    for device in ("CPU", "CUDA", "Meta"):
        _LIBRARY.impl(overload, partial(autograd_kernel, op), f"Autograd{device}", with_keyset=True)
    for device in ("CPU", "CUDA"):
        _LIBRARY.impl(overload, partial(autocast_kernel, op), f"Autocast{device}")


def _rename(function: Callable[..., Any], name: str) -> None:
    """Makes an operator's `torch_NAME` into `safe_plugins.torch.NAME`, for `help` and `pickle`."""
    function.__annotations__ = get_type_hints(function, localns={"torch": torch})
    function.__name__ = function.__qualname__ = name
    function.__module__ = "safe_plugins.torch"


def _like_fake_output(y: torch.Tensor, first: torch.Tensor) -> torch.Tensor:
    """With the same strides, and not a view, which autograd would restrict."""
    return y.contiguous(memory_format=memory_format(y.dim(), first)).detach()
