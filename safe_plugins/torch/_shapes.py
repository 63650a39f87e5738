"""The outputs of fake tensors, worked out from the specs."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

import torch

from checkers import Format, Tensor, builtin_specs
from checkers.checking import attribute_operand, output_shape
from checkers.evaluation import Evaluator, Operand
from checkers.expressions import Dim, Operation, fold, symbol
from safe_plugins._runtime.kernel import checked_call
from safe_plugins._runtime.operator import Operator
from safe_plugins.formats import describe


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


def memory_format(x: torch.Tensor) -> torch.memory_format:
    """Of the output, which is channels-last if the first input is only that."""
    is_last = x.dim() == 4 and x.is_contiguous(memory_format=torch.channels_last)
    return torch.channels_last if is_last and not x.is_contiguous() else torch.contiguous_format


def fake_output(served: Operator, *arguments: Any) -> torch.Tensor:
    """`arguments` are the operator's tensors, then its settings. Sizes may be symbolic."""
    sizes: dict[str, Any] = {}

    def translated(value: Any) -> Any:
        if isinstance(value, torch.SymInt):
            sizes[str(value)] = value
            return symbol(str(value))
        return tuple(map(translated, value)) if isinstance(value, list | tuple) else value

    names = served.inputs + served.weights
    tensors = {
        name: describe(
            name, str(x.dtype).removeprefix("torch."), translated(x.shape), Format.LINEAR
        )
        for name, x in zip(names, arguments, strict=False)
        if x is not None
    }
    settings = translated(arguments[len(names) :])
    if sizes:
        shape = _symbolic_shape(served, tensors, settings)
    else:
        shape = checked_call(served.call(tensors, settings)).outputs[0].shape
    extents = [fold(extent, int, sizes.__getitem__, _apply) for extent in shape]
    x = arguments[0]
    return torch.empty(extents, dtype=x.dtype, device=x.device, memory_format=memory_format(x))


def _symbolic_shape(
    served: Operator, tensors: Mapping[str, Tensor], settings: tuple[Any, ...]
) -> tuple[Dim, ...]:
    """Only the shape rule: the call is checked when it runs, at its real sizes."""
    spec = builtin_specs().find(served.plugin, served.version)
    assert spec is not None
    inputs = [tensors[name] for name in served.inputs if name in tensors]
    fields = served.fields(inputs[0], *settings)
    operands = {name: attribute_operand(value) for name, value in fields.items()} | {
        described.name: Operand(tensor.shape, tensor.dtype, tensor.format)
        for described, tensor in zip(spec.inputs, inputs, strict=False)
    }
    formula = spec.outputs[0].dims
    assert formula is not None
    return output_shape(Evaluator(spec.definitions, operands), formula)


def _apply(operation: Operation, left: Any, right: Any) -> Any:
    return _ON_SIZES[operation](left, right)
