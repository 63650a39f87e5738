"""Gives each op its derivatives, or a refusal, in both of autograd's modes and in `torch.func`.

`custom_op`'s own autograd kernel drops forward-mode tangents, and fails under `torch.func.grad`.
This one takes its place. Like the kernels of PyTorch's own ops it handles one level of a transform,
and passes the call on to the next.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from safe_plugins._registry import OpDef
from safe_plugins._registry.torch_ops import TORCH_OPS, Linear
from safe_plugins.errors import refusal
from safe_plugins.torch._outputs import map_outputs


class _Call(NamedTuple):
    op: OpDef
    keys: Any
    is_grad_enabled: bool
    is_forward_grad_enabled: bool


def autograd_kernel(op: OpDef, keys: Any, *arguments: Any) -> Any:
    is_grad_enabled = torch.is_grad_enabled()
    if forward_ad._current_level < 0 and not (
        is_grad_enabled and torch._C._any_requires_grad(*arguments)
    ):
        return _below_autograd(op, keys, arguments)
    call = _Call(op, keys, is_grad_enabled, torch._C._is_fwd_grad_enabled())
    with enable_single_level_autograd_function():
        return _Function.apply(call, *arguments)


def _below_autograd(op: OpDef, keys: Any, arguments: Sequence[Any]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return TORCH_OPS[op.name].redispatch(keys & torch._C._after_autograd_keyset, *arguments)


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
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call, first, *rest = inputs
        ctx.set_materialize_grads(False)
        if ctx.call.op.torch.derivative:
            count = len(rest) - len(ctx.call.op.fields.settings)
            ctx.input_shape, ctx.settings = first.shape, rest[count:]
            ctx.save_for_backward(*rest[:count])
            ctx.save_for_forward(*rest[:count])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        wanted = ctx.needs_input_grad[1:]
        if all(grad is None for grad in grads):
            return None, *(None for _ in wanted)
        linear = _linear(ctx, wanted)
        dx = linear.transpose(ctx.input_shape, *grads, *ctx.saved_tensors, *ctx.settings)
        return None, dx, *(None for _ in wanted[1:])

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> Any:
        _linear(ctx, [tangent is not None for tangent in tangents])
        result = TORCH_OPS[ctx.call.op.name](tangents[0], *ctx.saved_tensors, *ctx.settings)
        return map_outputs(lambda y: y if y.is_floating_point() else None, result)


def _linear(ctx: Any, wanted: Sequence[bool]) -> Linear:
    """`wanted` says of each argument whether the derivative with respect to it is asked for."""
    op: OpDef = ctx.call.op
    if op.torch.derivative is None:
        raise refusal(f"{op.name} has no gradient; detach its inputs")
    if others := ", ".join(compress(op.parameters[1:], wanted[1:])):
        first = op.inputs[0]
        raise refusal(f"{op.name} has a gradient only with respect to {first}; detach {others}")
    op.torch.derivative.require(*ctx.settings)
    return op.torch.derivative
