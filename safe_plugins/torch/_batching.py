"""The ops under `torch.vmap`: one call for all examples if an axis can hold them, else a loop."""

from __future__ import annotations

from typing import Any, TypeAlias

import torch
from torch import Tensor

from safe_plugins._registry import OpDef
from safe_plugins._registry.torch_ops import TORCH_OPS, JoinAxis, NewAxis
from safe_plugins.torch._outputs import map_outputs

_Batched: TypeAlias = tuple[Any, Any]  # a result, and the axis of the examples in each output


def vmap_kernel(op: OpDef, info: Any, in_dims: tuple[Any, ...], *values: Any) -> _Batched:
    """`in_dims` has the axis of the examples in each argument that they do not share."""
    count, arguments = info.batch_size, dict(zip(op.parameters, values, strict=True))
    varying = {
        name: arguments[name].movedim(axis, 0)
        for name, axis in zip(op.parameters, in_dims, strict=True)
        if isinstance(axis, int)  # a list of settings comes with a list of Nones
    }
    for rule in op.torch.vmap:
        if varying.keys() <= set(rule.arguments):
            tensors = {
                name: varying[name] if name in varying else value.expand(count, *value.shape)
                for name in rule.arguments
                if isinstance(value := arguments[name], Tensor)
            }
            if isinstance(rule, JoinAxis):
                batched = _join_axis(op, rule, count, arguments, tensors)
            else:
                batched = _new_axis(op, rule, arguments, tensors)
            if batched:
                return batched
    results = [
        _call(op, arguments | {name: x[index] for name, x in varying.items()})
        for index in range(count)
    ]
    if isinstance(results[0], Tensor):
        return torch.stack(results), 0
    return tuple(map(torch.stack, zip(*results, strict=True))), 0


def _join_axis(
    op: OpDef, rule: JoinAxis, count: int, arguments: dict[str, Any], tensors: dict[str, Tensor]
) -> _Batched | None:
    """None for a call that will be refused, so that the refusal names an example's shapes."""
    axes = rule.arguments
    if not all(_takes_rank(op, name, x.dim() - 1) for name, x in tensors.items()):
        return None
    extent, *others = (x.shape[1 + axes[name]] for name, x in tensors.items())
    if any(other != extent for other in others):
        return None
    joined = {}
    for name, axis in axes.items():
        if name in tensors:
            joined[name] = tensors[name].movedim(0, axis).flatten(axis, axis + 1)
        elif (shape := arguments[name]) is not None:
            joined[name] = [count * size if at == axis else size for at, size in enumerate(shape)]
    result = _call(op, arguments | joined)
    result = map_outputs(lambda y, axis: y.unflatten(axis, (count, extent)), result, rule.outputs)
    return result, map_outputs(lambda y, axis: axis, result, rule.outputs)


def _new_axis(
    op: OpDef, rule: NewAxis, arguments: dict[str, Any], tensors: dict[str, Tensor]
) -> _Batched | None:
    has_room = all(_takes_rank(op, name, x.dim()) for name, x in tensors.items())
    if has_room and rule.applies(tensors[rule.arguments[0]].shape[1:]):
        return _call(op, arguments | tensors), 0
    return None


def _takes_rank(op: OpDef, name: str, rank: int) -> bool:
    return rank in (op.spec.inputs[op.inputs.index(name)].ranks or ())


def _call(op: OpDef, arguments: dict[str, Any]) -> Any:
    return TORCH_OPS[op.name](*arguments.values())
