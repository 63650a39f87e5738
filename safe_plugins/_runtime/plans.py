"""Decides, once for each kind of call, how its arrays reach a kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from checkers import Format, Tensor, check
from safe_plugins._runtime.devices import open_device
from safe_plugins._runtime.kernel import Kernel, checked_call
from safe_plugins._runtime.layouts import (
    CHANNELS_LAST,
    CHANNELS_LAST_FORMATS,
    Layout,
    describe,
    is_channels_last,
    require_physical_shape,
)
from safe_plugins._runtime.operator import Operator
from safe_plugins.errors import refusal

Declared: TypeAlias = tuple[Format, tuple[int, ...]]  # the format and shape of a Formatted
Storage: TypeAlias = tuple[tuple[int, ...], np.dtype[Any]]  # a physical shape and a type


class Operand(NamedTuple):
    """An array that the caller gave."""

    name: str
    position: int  # among those arrays
    layout: Layout
    declared: Declared | None

    def tensor(self) -> Tensor:
        format, shape = self.declared or (Format.LINEAR, self.layout.shape)
        tensor = describe(self.name, self.layout.dtype, shape, format)
        require_physical_shape(self.name, tensor, self.layout.shape)
        return tensor


Out: TypeAlias = Operand | list[Operand | None] | None  # a list, if the caller gave a tuple


class Argument(NamedTuple):
    """How one array reaches the kernel."""

    position: int  # among the arrays that were given, and then those that are allocated
    order: tuple[int, ...] | None  # of its axes in the kernel's format, if they move
    is_dense: bool  # if not, it passes through a copy
    shape: tuple[int, ...]  # physical
    dtype: np.dtype[Any]


class Result(NamedTuple):
    """How one output is returned, if it was allocated."""

    position: int
    declared: Declared | None  # if as a Formatted
    is_permuted: bool  # if as a channels-last view


@dataclass(frozen=True, slots=True)
class Plan:
    kernel: Kernel
    allocations: tuple[Storage, ...]
    """For each output that the caller did not give."""
    sources: tuple[Argument, ...]  # the inputs, then the weights
    targets: tuple[Argument, ...]  # the outputs
    results: tuple[Result, ...]
    select: Callable[[Sequence[Any]], Sequence[Any]] | None
    """Puts the arrays in the kernel's order, if none is copied or permuted."""
    may_overlap: tuple[tuple[int, int, int, int], ...]
    """For a source and an `out` that are not copied: the kernel's index of each, and the
    distances from the first to the second between which they overlap."""

    @property
    def is_plain(self) -> bool:
        """Whether the kernel takes the arrays as they are, and all outputs or none are given."""
        return (
            self.select is not None
            and len(self.allocations) in (0, len(self.targets))
            and not any(result.declared or result.is_permuted for result in self.results)
        )

    def with_copied_sources(self) -> Plan:
        sources = tuple(source._replace(is_dense=False) for source in self.sources)
        return replace(self, sources=sources, select=None, may_overlap=())


def make_plan(
    operator: Operator,
    operands: Mapping[str, Operand],
    out: Out,
    settings: Sequence[object],
    backend: str | None,
    threads: object,
) -> Plan:
    """`operands` are the inputs and weights that were given."""
    first = next(iter(operands.values()))
    given = [*operands.values(), *filter(None, out if isinstance(out, list) else [out])]
    for name, _, layout, _ in given:
        if layout.device != first.layout.device:
            raise refusal(
                f"{name} is on {layout.device}, but {first.name} is on {first.layout.device}"
            )
    tensors = {name: operand.tensor() for name, operand in operands.items()}
    if first.declared is None:
        tensors[first.name] = _in_best_format(operator, tensors, settings, first.layout)
    checked = checked_call(operator.call(tensors, settings))

    allocations: list[Storage] = []
    targets, results = [], []
    for output, operand in zip(checked.outputs, _for_each(checked.outputs, out), strict=True):
        declared = _declared(output, first)
        if operand:
            _check_out(operand, output, declared, first)
            targets.append(_argument(operand, output))
        else:
            storage = _storage(output)
            targets.append(Argument(len(given) + len(allocations), None, True, *storage))
            allocations.append(storage)
        is_permuted = not declared and output.format is not Format.LINEAR
        results.append(Result(targets[-1].position, declared, is_permuted))

    kernel = Kernel(checked, open_device(first.layout.device), backend, threads)
    names = [*(name for name in operator.inputs if name in operands), *kernel.weight_names]
    sources = [_argument(operands[name], tensors[name]) for name in names]
    arguments = *sources, *targets
    is_direct = all(one.is_dense and not one.order for one in arguments)
    select = itemgetter(*(one.position for one in arguments)) if is_direct else None
    sizes = [tensor.nbytes for tensor in (*(tensors[name] for name in names), *checked.outputs)]
    shared = [at for at, one in enumerate(arguments) if one.is_dense and one.position < len(given)]
    may_overlap = tuple(
        (read, written, -sizes[written], sizes[read])
        for read in shared
        for written in shared
        if read < len(sources) <= written
    )
    parts = tuple(allocations), tuple(sources), tuple(targets), tuple(results)
    return Plan(kernel, *parts, select, may_overlap)


def _in_best_format(
    operator: Operator, tensors: Mapping[str, Tensor], settings: Sequence[object], layout: Layout
) -> Tensor:
    """The first input, in a channels-last format if it is stored so and the contract allows."""
    name, linear = next(iter(tensors.items()))
    layout = layout._replace(copy_reason="")  # a copy can keep the order of the axes
    if len(layout.shape) == 4 and not layout.is_dense() and layout.is_dense(CHANNELS_LAST):
        for format in CHANNELS_LAST_FORMATS:
            candidate = replace(linear, format=format)
            is_possible = linear.dtype in format.dtypes and is_channels_last(candidate)
            if is_possible and check(operator.call({**tensors, name: candidate}, settings)).ok:
                return candidate
    return linear


def _for_each(outputs: Sequence[Tensor], out: Out) -> Sequence[Operand | None]:
    count = len(outputs)
    if out is None:
        return [None] * count
    if count == 1 and not isinstance(out, list):
        return [out]
    if count > 1 and isinstance(out, list) and len(out) == count:
        return out
    wanted = "an array" if count == 1 else f"a tuple of {count} arrays"
    raise refusal(f"out must be {wanted}, for {', '.join(map(str, outputs))}")


def _declared(output: Tensor, first: Operand) -> Declared | None:
    """An output is a Formatted if the first input is one in its format, or if it has to be."""
    follows = first.declared is not None and first.declared[0] is output.format
    is_plain = not follows and (output.format is Format.LINEAR or is_channels_last(output))
    return None if is_plain else (output.format, output.extents)


def _check_out(out: Operand, output: Tensor, declared: Declared | None, first: Operand) -> None:
    given, wanted = out.tensor(), output if out.declared else replace(output, format=Format.LINEAR)
    if given != wanted:
        raise refusal(f"{out.name} is {given}, but the result is {wanted}")
    if out.layout.overlaps_itself():
        raise refusal(f"{out.name}'s strides, {out.layout.strides}, make its elements overlap")
    if (out.declared is None) != (declared is None):
        kind = "a Formatted" if declared else "a plain array, not a Formatted"
        raise refusal(f"for this {first.name}, {out.name} must be {kind}")


def _storage(tensor: Tensor) -> Storage:
    return tensor.physical_shape, np.dtype(tensor.dtype.value)


def _argument(operand: Operand, tensor: Tensor) -> Argument:
    order = None if operand.declared or tensor.format is Format.LINEAR else CHANNELS_LAST
    is_dense = operand.layout.is_dense(order)
    return Argument(operand.position, order, is_dense, *_storage(tensor))
