"""What TensorRT's builder does with a plugin, in its documented order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeAlias

from checkers import Format, Tensor
from safe_plugins._host._descriptors import TensorRange
from safe_plugins._host._errors import Refused
from safe_plugins._host._fields import Field
from safe_plugins._host._plugins import Creator, Plugin

Choices: TypeAlias = Callable[[int, Sequence[Tensor]], Sequence[Format]]
"""The formats to offer at a position, best first, given the tensors as chosen so far."""

_MAX_COMBINATIONS = 100  # TensorRT's default limit


@dataclass(frozen=True)
class Engine:
    """What an engine holds of one plugin. The tensors have the profile's smallest shapes."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    largest_inputs: tuple[Tensor, ...]
    largest_outputs: tuple[Tensor, ...]
    workspace: int
    tactics: tuple[int, ...]
    state: tuple[Field, ...]


class NegativeExtent(Refused):
    """The plugin gives an output that TensorRT refuses."""

    outputs: tuple[Tensor, ...] = ()


def build(
    creator: Creator,
    fields: Sequence[Field],
    inputs: Sequence[Tensor],
    *,
    largest: Sequence[Tensor] | None = None,
    shape_inputs: Sequence[Sequence[int]] = (),
    choices: Choices | None = None,
) -> Engine:
    """With `largest`, the profile runs from `inputs` to that. By default the inputs keep their
    formats, and each output takes the first that the plugin supports.
    """
    with creator.create(fields) as created, created.clone() as plugin:
        tensors = infer_outputs(plugin, inputs, largest, shape_inputs)
        return configure(plugin, choose_formats(plugin, tensors, len(inputs), choices), len(inputs))


def infer_outputs(
    plugin: Plugin,
    inputs: Sequence[Tensor],
    largest: Sequence[Tensor] | None = None,
    shape_inputs: Sequence[Sequence[int]] = (),
) -> list[TensorRange]:
    """The inputs, followed by the outputs in linear format."""
    profile = [[tensor.extents for tensor in tensors] for tensors in (inputs, largest or inputs)]
    dtypes = plugin.output_types([tensor.dtype for tensor in inputs])
    outputs = [
        TensorRange(
            Tensor(dtype, [extent.values[0] for extent in shape]),
            tuple(extent.values[1] for extent in shape),
            tuple(not extent.is_constant for extent in shape),
        )
        for dtype, shape in zip(dtypes, plugin.output_shapes(profile, shape_inputs), strict=True)
    ]
    if any(min((*one.smallest.extents, *one.largest), default=0) < 0 for one in outputs):
        error = NegativeExtent("output_shapes", "an output has a negative extent")
        error.outputs = tuple(one.smallest for one in outputs)
        raise error
    return [
        TensorRange(tensor, high, tuple(a != b for a, b in zip(low, high, strict=True)))
        for tensor, low, high in zip(inputs, *profile, strict=True)
    ] + outputs


def formats_for(tensor: Tensor) -> list[Format]:
    """Those that TensorRT can offer, with the tensor's own first."""
    possible = (
        one
        for one in Format
        if one is not Format.NC1HWC0
        and tensor.dtype in one.dtypes
        and len(tensor.shape) >= one.min_rank
    )
    return sorted(possible, key=lambda one: one is not tensor.format)


def choose_formats(
    plugin: Plugin, tensors: Sequence[TensorRange], input_count: int, choices: Choices | None = None
) -> list[TensorRange]:
    def by_default(position: int, chosen: Sequence[Tensor]) -> Sequence[Format]:
        tensor = chosen[position]
        return [tensor.format] if position < input_count else formats_for(tensor)

    for combination in format_combinations(plugin, tensors, input_count, choices or by_default):
        return combination
    raise Refused("supports", "supportsFormatCombination accepts these types in no format offered")


def format_combinations(
    plugin: Plugin, tensors: Sequence[TensorRange], input_count: int, choices: Choices
) -> Iterator[list[TensorRange]]:
    def complete(chosen: list[TensorRange], position: int) -> Iterator[list[TensorRange]]:
        if position == len(chosen):
            yield chosen
            return
        one = chosen[position]
        for format in choices(position, [tensor.smallest for tensor in chosen]):
            trial = [*chosen]
            trial[position] = one._replace(smallest=replace(one.smallest, format=format))
            if plugin.supports(position, trial[:input_count], trial[input_count:]):
                yield from complete(trial, position + 1)

    return islice(complete(list(tensors), 0), _MAX_COMBINATIONS)


def configure(plugin: Plugin, tensors: Sequence[TensorRange], input_count: int) -> Engine:
    inputs, outputs = tensors[:input_count], tensors[input_count:]
    plugin.configure(inputs, outputs)
    return Engine(
        tuple(one.smallest for one in inputs),
        tuple(one.smallest for one in outputs),
        tuple(replace(one.smallest, shape=one.largest) for one in inputs),
        tuple(replace(one.smallest, shape=one.largest) for one in outputs),
        plugin.workspace_size(inputs, outputs),
        plugin.tactics(),
        plugin.serialize(),
    )
