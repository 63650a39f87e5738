"""The ops under `torch.autocast`.

`register_autocast` casts every float to one type, and leaves the result in it. That either rounds
the boxes, or copies a map that the kernel could read as it is and widens the result.
"""

from __future__ import annotations

import functools
from typing import Any

import torch

from checkers import Spec
from safe_plugins._registry import OpDef
from safe_plugins._registry.torch_ops import TORCH_OPS
from safe_plugins.torch._outputs import map_outputs, type_name

_ELIGIBLE = (torch.float32, torch.float16, torch.bfloat16)  # autocast leaves float64 alone
_KEYS = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU).add(
    torch._C.DispatchKey.AutocastCUDA
)


def autocast_kernel(op: OpDef, *arguments: Any) -> Any:
    given = tuple(getattr(argument, "dtype", None) for argument in arguments)
    argument_types, output_types = _casts(op, arguments[0].device.type, given)
    with torch._C._ExcludeDispatchKeyGuard(_KEYS):
        result = TORCH_OPS[op.name](*map(_cast, arguments, argument_types))
        return map_outputs(_cast, result, output_types)


def _cast(value: Any, dtype: torch.dtype | None) -> Any:
    return value if dtype is None else value.to(dtype)


@functools.cache
def _casts(op: OpDef, device: str, given: tuple[Any, ...]) -> tuple[list[Any], list[Any]]:
    """The type for each argument and for each output. None leaves one as it is."""
    features, float32_on = op.torch.autocast
    types = dict(zip(op.parameters, given, strict=True))
    casts = {name: torch.float32 if types[name] in _ELIGIBLE else None for name in types}
    in_spec = {name: one.name for name, one in zip(op.inputs, op.spec.inputs, strict=True)}
    result = None
    if device not in float32_on and all(casts[name] for name in features):
        result = functools.reduce(torch.promote_types, (types[name] for name in features))
        narrow = casts | dict.fromkeys(features, result)
        inputs = {in_spec[name]: narrow[name] or types[name] for name in op.inputs if types[name]}
        if _is_accepted(op.spec, inputs):
            casts = narrow
    likes = [in_spec[name] for name in features]
    return list(casts.values()), [result if one.like in likes else None for one in op.spec.outputs]


def _is_accepted(spec: Spec, inputs: dict[str, torch.dtype]) -> bool:
    return any(
        all(type_name(dtype) in one.dtypes.get(name, ()) for name, dtype in inputs.items())
        for one in spec.type_combinations
    )
