"""Decides, once for each kind of call, how its arrays reach a kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from checkers import Checked, Format, Tensor, check
from safe_plugins._runtime.arrays import Layout
from safe_plugins._runtime.devices import open_device
from safe_plugins._runtime.kernel import Kernel, checked_call
from safe_plugins._runtime.operator import Operator
from safe_plugins.errors import refusal
from safe_plugins.formats import describe, require_physical_shape

Declared: TypeAlias = tuple[Format, tuple[int, ...]]  # the format and shape of a Formatted

CHANNELS_LAST = (0, 2, 3, 1)
CHANNELS_FIRST = (0, 3, 1, 2)


class Operand(NamedTuple):
    layout: Layout
    declared: Declared | None


class Binding(NamedTuple):
    """How one array reaches the kernel."""

    position: int  # among the arrays that were given
    order: tuple[int, ...] | None  # of its axes in the kernel's format, if they move
    is_dense: bool  # if not, it passes through a copy
    shape: tuple[int, ...]  # physical
    dtype: str


@dataclass(frozen=True, slots=True)
class Plan:
    kernel: Kernel
    sources: tuple[Binding, ...]  # the inputs, then the weights
    target: Binding
    result: Declared | None  # of a result that is returned as a Formatted
    select: Callable[[Sequence[Any]], Sequence[Any]] | None
    """Puts the arrays and the result in the kernel's order, if none is copied or permuted."""

    def through_copies(self) -> Plan:
        sources = tuple(source._replace(is_dense=False) for source in self.sources)
        return replace(
            self, sources=sources, target=self.target._replace(is_dense=False), select=None
        )


def make_plan(
    operator: Operator,
    operands: Mapping[str, Operand],
    settings: Sequence[object],
    backend: str | None,
    threads: object,
) -> Plan:
    """`operands` are the arrays that were given, `out` among them."""
    first_name, first = next(iter(operands.items()))
    for name, (layout, _) in operands.items():
        if layout.device != first.layout.device:
            raise refusal(
                f"{name} is on {layout.device}, but {first_name} is on {first.layout.device}"
            )
    tensors = {name: _tensor(name, operand) for name, operand in operands.items() if name != "out"}
    if first.declared is None:
        tensors[first_name] = in_best_format(operator, tensors, settings, first.layout)
    checked = checked_call(operator.call(tensors, settings))
    output = _output(checked, operands.get("out"))

    names = list(operands)

    def bind(name: str, tensor: Tensor, operand: Operand | None) -> Binding:
        declared = (operand or first).declared
        order = None if declared or tensor.format is Format.LINEAR else CHANNELS_LAST
        is_dense = operand is not None and operand.layout.is_dense(order)
        position = names.index(name) if operand else len(names)
        return Binding(position, order, is_dense, tensor.physical_shape, tensor.dtype.value)

    out = operands.get("out")
    if out is not None and (out.declared is None) != (first.declared is None):
        raise refusal(f"out must be a Formatted exactly when {first_name} is one")
    kernel = Kernel(checked, open_device(first.layout.device), backend, threads)
    order = (*(name for name in operator.inputs if name in operands), *kernel.weight_names)
    sources = tuple(bind(name, tensors[name], operands[name]) for name in order)
    target = bind("out", output, out)
    is_direct = all(source.is_dense and not source.order for source in sources) and (
        out is None or target.is_dense
    )
    select = itemgetter(*(binding.position for binding in (*sources, target)))
    result = first.declared and (output.format, output.extents)
    return Plan(kernel, sources, target, result, select if is_direct else None)


def in_best_format(
    operator: Operator, tensors: Mapping[str, Tensor], settings: Sequence[object], layout: Layout
) -> Tensor:
    """The first input, in a channels-last format if it is stored so and the contract allows."""
    name, linear = next(iter(tensors.items()))
    if len(layout.shape) == 4 and not layout.is_dense() and layout.is_dense(CHANNELS_LAST):
        for candidate in _channels_last_readings(linear):
            if check(operator.call({**tensors, name: candidate}, settings)).ok:
                return candidate
    return linear


def _channels_last_readings(linear: Tensor) -> Iterator[Tensor]:
    for format in (Format.HWC, Format.HWC16):
        if linear.dtype in format.dtypes:
            tensor = replace(linear, format=format)
            if tensor.physical_shape[-1] == linear.shape[1]:
                yield tensor


def _tensor(name: str, operand: Operand) -> Tensor:
    layout = operand.layout
    format, shape = operand.declared or (Format.LINEAR, layout.shape)
    tensor = describe(name, layout.dtype, shape, format)
    require_physical_shape(name, tensor, layout.shape)
    return tensor


def _output(checked: Checked, out: Operand | None) -> Tensor:
    (output,) = checked.outputs
    if out is not None:
        given = _tensor("out", out)
        wanted = output if out.declared else replace(output, format=Format.LINEAR)
        if given != wanted:
            raise refusal(f"out is {given}, but the result is {wanted}")
        if _overlaps_itself(out.layout):
            raise refusal(f"out's strides, {out.layout.strides}, make its elements overlap")
    return output


def _overlaps_itself(layout: Layout) -> bool:
    reach = layout.itemsize
    for stride, extent in sorted(zip(map(abs, layout.strides), layout.shape, strict=True)):
        if extent > 1 and stride < reach and all(layout.shape):
            return True
        reach += stride * (extent - 1)
    return False
