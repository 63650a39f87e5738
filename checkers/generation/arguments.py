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

INT32_MAX = 2**31 - 1  # of an extent that the spec does not limit, and of a field's length


class Slot(NamedTuple):
    """One integer of a call: an extent of an input or of weights, or an attribute's element."""

    name: str
    position: int


def integers(part: Argument | None) -> tuple[int, ...]:
    match part:
        case Tensor():
            return part.extents
        case Weights():
            return part.shape
        case int():
            return (part,)
        case tuple():
            return tuple(element for element in part if isinstance(element, int))
    return ()


def with_integers(part: Argument, values: Sequence[int]) -> Argument:
    if isinstance(part, Tensor | Weights):
        return replace(part, shape=tuple(values))
    return tuple(values) if isinstance(part, tuple) else values[0]


class Arguments:
    """The named parts of the calls to one spec."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.inputs = {of.name: of for of in spec.inputs}
        self.attributes = {of.name: of for of in spec.attributes}
        self._positions = {name: position for position, name in enumerate(self.inputs)}

    def of(self, call: Call) -> dict[str, Argument]:
        return {**dict(zip(self.inputs, call.inputs, strict=False)), **call.attributes}

    def put(self, call: Call, name: str, part: Argument | None) -> Call:
        """None removes the part, and with an input those after it."""
        if name in self._positions:
            position = self._positions[name]
            rest = (part, *call.inputs[position + 1 :]) if isinstance(part, Tensor) else ()
            return replace(call, inputs=(*call.inputs[:position], *rest))
        attributes = {key: value for key, value in call.attributes.items() if key != name}
        if part is not None and not isinstance(part, Tensor):
            attributes = {**call.attributes, name: part}
        return replace(call, attributes=attributes)

    def slots(self, call: Call) -> dict[Slot, int]:
        return {
            Slot(name, position): value
            for name, part in self.of(call).items()
            for position, value in enumerate(integers(part))
        }

    def put_slot(self, call: Call, slot: Slot, value: int) -> Call:
        part = self.of(call)[slot.name]
        values = list(integers(part))
        values[slot.position] = value
        return self.put(call, slot.name, with_integers(part, values))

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
            dtype = next((of for of in described.dtypes if not of.is_float), DType.INT32)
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
        for dtypes in [one.dtypes for one in self.spec.type_combinations] or [{}]:
            if dtype not in dtypes.get(name, [dtype]):
                continue
            inputs = []
            for other, tensor in zip(self.inputs, call.inputs, strict=False):
                choices = [dtype] if other == name else dtypes.get(other, [tensor.dtype])
                chosen = tensor.dtype if tensor.dtype in choices else choices[0]
                formats = self.formats(other, chosen, len(tensor.shape)) or [Format.LINEAR]
                format = tensor.format if tensor.format in formats else formats[0]
                inputs.append(Tensor(chosen, tensor.shape, format))
            yield replace(call, inputs=tuple(inputs))
