"""Gives each op its derivatives, or a refusal, in both of autograd's modes and in `torch.func`.

`custom_op`'s own autograd kernel drops forward-mode tangents, and fails under `torch.func.grad`.
This one takes its place. Like the kernels of PyTorch's own ops it handles one level of a transform,
and passes the call on to the next.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from safe_plugins.errors import refusal

# From the first input's shape, the result's gradient, and the op's other arguments.
Transpose: TypeAlias = Callable[..., Tensor]

_LIBRARY = torch.library.Library("safe_plugins", "IMPL")


class Linear(NamedTuple):
    """The derivatives of a region op that is linear in its first input, which its boxes follow."""

    transpose: Transpose
    require: Callable[..., None] = lambda *arguments: None
    """Refuses those of the op's arguments with which it is not linear."""


class _Call(NamedTuple):
    op: Any
    linear: Linear | None
    keys: Any
    is_grad_enabled: bool
    is_forward_grad_enabled: bool


def register(op: Any, linear: Linear | None = None) -> None:
    """Without `linear`, asking for a derivative of the op is an error."""
    for key in ("AutogradCPU", "AutogradCUDA", "AutogradMeta"):
        _LIBRARY.impl(op, functools.partial(_kernel, op, linear), key, with_keyset=True)


def _kernel(op: Any, linear: Linear | None, keys: Any, *arguments: Any) -> Any:
    is_grad_enabled = torch.is_grad_enabled()
    if forward_ad._current_level < 0 and not (
        is_grad_enabled and torch._C._any_requires_grad(*arguments)
    ):
        return _below_autograd(op, keys, arguments)
    call = _Call(op, linear, keys, is_grad_enabled, torch._C._is_fwd_grad_enabled())
    with enable_single_level_autograd_function():
        return _Function.apply(call, *arguments)


def _below_autograd(op: Any, keys: Any, arguments: Sequence[Any]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op.redispatch(keys & torch._C._after_autograd_keyset, *arguments)


class _Function(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(call: _Call, *arguments: Any) -> Any:
        if not torch._C._are_functorch_transforms_active():
            return _below_autograd(call.op, call.keys, arguments)
        # `apply` has turned both modes off, but the transforms around this one need them.
        with (
            torch.set_grad_enabled(call.is_grad_enabled),
            forward_ad._set_fwd_grad_enabled(call.is_forward_grad_enabled),
        ):
            return _below_autograd(call.op, call.keys, arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.call, first, *rest = inputs
        ctx.set_materialize_grads(False)
        if ctx.call.linear:
            rois, batch_indices, *ctx.settings = rest
            ctx.input_shape = first.shape
            ctx.save_for_backward(rois, batch_indices)
            ctx.save_for_forward(rois, batch_indices)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Tensor | None, ...]:
        wanted = ctx.needs_input_grad[1:]
        if grad is None:
            return None, *(None for _ in wanted)
        linear = _linear(ctx, wanted)
        dx = linear.transpose(ctx.input_shape, grad, *ctx.saved_tensors, *ctx.settings)
        return None, dx, *(None for _ in wanted[1:])

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> Any:
        _linear(ctx, [tangent is not None for tangent in tangents])
        return ctx.call.op(tangents[0], *ctx.saved_tensors, *ctx.settings)


def _linear(ctx: Any, wanted: Sequence[bool]) -> Linear:
    """`wanted` says of each argument whether the derivative with respect to it is asked for."""
    call: _Call = ctx.call
    name, first = call.op._opname, call.op._schema.arguments[0].name
    if call.linear is None:
        raise refusal(f"{name} has no gradient; detach its inputs")
    if any(wanted[1:]):
        raise refusal(f"{name} has a gradient only with respect to {first}; detach rois")
    call.linear.require(*ctx.settings)
    return call.linear
