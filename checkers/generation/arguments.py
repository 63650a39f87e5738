"""Reads and replaces a call's inputs and attributes by name, and says what each may hold."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from checkers.calls import AttributeValue, Call, Weights
from checkers.inputs import formats_of
from checkers.spec import Attribute, Input, Spec, bounds_at
from checkers.tensors import MAX_RANK, DType, Format, Tensor

Argument: TypeAlias = Tensor | AttributeValue

INT32_MAX = 2**31 - 1  # the limit of a field's length, and of an extent that the spec leaves open


class Slot(NamedTuple):
    """One integer of a call: an extent of an input or of weights, or an attribute's element."""

    name: str
    position: int


def integers(arg: Argument | None) -> tuple[int, ...]:
    match arg:
        case Tensor():
            return arg.extents
        case Weights():
            return arg.shape
        case int():
            return (arg,)
        case tuple():
            return tuple(element for element in arg if isinstance(element, int))
    return ()


def with_integers(arg: Argument, values: Sequence[int]) -> Argument:
    if isinstance(arg, Tensor | Weights):
        return replace(arg, shape=tuple(values))
    return tuple(values) if isinstance(arg, tuple) else values[0]


def with_linear_inputs(call: Call) -> Call:
    return replace(call, inputs=tuple(Tensor(tensor.dtype, tensor.shape) for tensor in call.inputs))


class Arguments:
    """The arguments of the calls to one spec: their inputs and attributes."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.inputs = {tensor.name: tensor for tensor in spec.inputs}
        self.attributes = {attr.name: attr for attr in spec.attributes}
        self._positions = {name: position for position, name in enumerate(self.inputs)}

    def by_name(self, call: Call) -> dict[str, Argument]:
        return {**self.spec.named_inputs(call), **call.attributes}

    def put(self, call: Call, name: str, arg: Argument | None) -> Call:
        """None removes the argument, and with an input those after it."""
        if name in self._positions:
            position = self._positions[name]
            rest = (arg, *call.inputs[position + 1 :]) if isinstance(arg, Tensor) else ()
            return replace(call, inputs=(*call.inputs[:position], *rest))
        attributes = {key: value for key, value in call.attributes.items() if key != name}
        if arg is not None and not isinstance(arg, Tensor):
            attributes = {**call.attributes, name: arg}
        return replace(call, attributes=attributes)

    def slots(self, call: Call) -> dict[Slot, int]:
        return {
            Slot(name, position): value
            for name, arg in self.by_name(call).items()
            for position, value in enumerate(integers(arg))
        }

    def put_slot(self, call: Call, slot: Slot, value: int) -> Call:
        arg = self.by_name(call)[slot.name]
        values = list(integers(arg))
        values[slot.position] = value
        return self.put(call, slot.name, with_integers(arg, values))

    def is_extent(self, name: str) -> bool:
        return name in self.inputs or (name in self.attributes and self.attributes[name].is_weights)

    def allowed(self, slot: Slot) -> Sequence[int]:
        """The values that the slot may take, whatever the rest of the call, in ascending order."""
        described = self.inputs.get(slot.name) or self.attributes.get(slot.name)
        if described is None:
            return range(INT32_MAX + 1)
        if isinstance(described, Input) or described.is_weights:
            bounds = bounds_at(described.dim_ranges, slot.position)
            least, most = 0.0, float(INT32_MAX)
            if isinstance(described, Input):
                most = self.spec.max_extent or INT32_MAX
        elif described.options is not None:
            return sorted(option for option in described.options if isinstance(option, int))
        else:
            bounds = bounds_at(described.value_ranges, slot.position)
            dtype = next((dtype for dtype in described.dtypes if not dtype.is_float), DType.INT32)
            # A range's length must fit a machine word.
            least, most = max(dtype.limits[0], -(2**61)), min(dtype.limits[1], 2**61)
        return range(math.ceil(max(bounds.low, least)), math.floor(min(bounds.high, most)) + 1)

    def ranks(self, name: str) -> range:
        described: Input | Attribute = self.inputs.get(name) or self.attributes[name]
        if isinstance(described, Input):
            return described.ranks or range(MAX_RANK + 1)
        rank = described.rank or len(described.dim_ranges) or 1
        return range(rank, rank + 1)

    def formats(self, name: str, dtype: DType, rank: int) -> list[Format]:
        """A spec that lists no formats promises only the linear one."""
        described = self.inputs[name]
        if described.formats is None:
            return [Format.LINEAR]
        return [format for format in formats_of(described, dtype) if format.min_rank <= rank]

    def retyped(self, call: Call, name: str, dtype: DType) -> Iterator[Call]:
        """The call with this input's type, and with the other types and formats that go with it."""
        for dtypes in [types.dtypes for types in self.spec.type_combinations] or [{}]:
            if dtype not in dtypes.get(name, [dtype]):
                continue
            inputs = []
            for other, tensor in self.spec.named_inputs(call).items():
                choices = [dtype] if other == name else dtypes.get(other, [tensor.dtype])
                chosen = tensor.dtype if tensor.dtype in choices else choices[0]
                formats = self.formats(other, chosen, len(tensor.shape)) or [Format.LINEAR]
                format = tensor.format if tensor.format in formats else formats[0]
                inputs.append(Tensor(chosen, tensor.shape, format))
            yield replace(call, inputs=tuple(inputs))
