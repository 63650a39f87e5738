"""The outputs of fake tensors, worked out from the specs."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch

from checkers import Format, Tensor
from checkers.checking import attribute_operand, output_shape
from checkers.evaluation import Evaluator, Operand
from checkers.expressions import Operation, fold, symbol
from safe_plugins._registry import OpDef
from safe_plugins._runtime.kernel import checked_call
from safe_plugins._runtime.layouts import describe
from safe_plugins.torch._outputs import memory_format, type_name


def _less(left: Any, right: Any) -> Any:
    # Arithmetic, because a comparison would make PyTorch specialise on its outcome.
    return torch.sym_min(torch.sym_max(right - left, 0), 1)


_ON_SIZES: Mapping[Operation, Callable[[Any, Any], Any]] = {
    Operation.SUM: operator.add,
    Operation.PROD: operator.mul,
    Operation.MAX: torch.sym_max,
    Operation.MIN: torch.sym_min,
    Operation.SUB: operator.sub,
    Operation.EQUAL: lambda left, right: 1 - _less(left, right) - _less(right, left),
    Operation.LESS: _less,
    Operation.FLOOR_DIV: operator.floordiv,
    Operation.CEIL_DIV: lambda left, right: (left + right - 1) // right,
}


def fake_kernel(op: OpDef, *arguments: Any) -> Any:
    """Sizes may be symbolic."""
    sizes: dict[str, Any] = {}

    def translated(value: Any) -> Any:
        if isinstance(value, torch.SymInt):
            sizes[str(value)] = value
            return symbol(str(value))
        return tuple(map(translated, value)) if isinstance(value, list | tuple) else value

    def empty(output: Tensor) -> torch.Tensor:
        extents = [fold(extent, int, sizes.__getitem__, _apply) for extent in output.shape]
        dtype, layout = getattr(torch, output.dtype.value), memory_format(len(extents), first)
        return torch.empty(extents, dtype=dtype, device=first.device, memory_format=layout)

    first, names = arguments[0], op.inputs + op.weights
    tensors = {
        name: describe(name, type_name(x.dtype), translated(x.shape), Format.LINEAR)
        for name, x in zip(names, arguments, strict=False)
        if x is not None
    }
    settings = translated(arguments[len(names) :])
    if sizes:
        outputs = tuple(_symbolic_outputs(op, tensors, settings))
    else:
        outputs = checked_call(op.call(tensors, settings)).outputs
    return tuple(map(empty, outputs)) if len(outputs) > 1 else empty(outputs[0])


def _symbolic_outputs(
    op: OpDef, tensors: Mapping[str, Tensor], settings: tuple[Any, ...]
) -> Iterator[Tensor]:
    """Only the shape rules: the call is checked when it runs, at its real sizes."""
    spec, inputs = op.spec, [tensors[name] for name in op.inputs if name in tensors]
    named = dict(zip((one.name for one in spec.inputs), inputs, strict=False))
    named |= {name: tensors[name] for name in op.weights if name in tensors}
    fields = spec.defaults | op.fields(inputs[0], *settings)
    operands = {name: attribute_operand(value) for name, value in fields.items()}
    operands |= {name: Operand(x.shape, x.dtype, x.format) for name, x in named.items()}
    evaluator = Evaluator(spec.definitions, operands)
    for output in spec.outputs:
        assert output.dims is not None
        tensor = output.tensor(named, output_shape(evaluator, output.dims))
        assert tensor is not None
        yield tensor


def _apply(operation: Operation, left: Any, right: Any) -> Any:
    return _ON_SIZES[operation](left, right)
