"""Draws each argument of a call on its own. `repair` then meets the rules that relate them.

Every choice is a `randrange` whose zero is the simplest outcome, so that Hypothesis can shrink it.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import TypeVar

from checkers.calls import AttributeValue, Call, Weights
from checkers.evaluation import MAX_ITERATIONS
from checkers.generation.arguments import Argument, Arguments, Slot
from checkers.spec import Attribute, Bounds, bounds_at
from checkers.tensors import DType, Format, Tensor, round_to

T = TypeVar("T")
_Types = Mapping[str, Sequence[DType]]

_VECTOR_EDGES = (15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 127, 128, 129)
_COMMON_FLOATS = (1.0, 0.5, 0.25, 0.0625, 0.3, 2.0, 1e-5, 0.0, -1.0, -0.3, 7.5)
_SHAPE_VALUES = (1, 2, 3, 4, 5, 7, 8, 16, 0, -1)
_SMALL_COUNT = 8  # the small integers that a slot chooses from


def next_float(dtype: DType, value: float, direction: int) -> float:
    """The next float of this type above `value`, or with a direction of -1, below it."""
    real, whole = {DType.FLOAT16: ("e", "H"), DType.FLOAT64: ("d", "Q")}.get(dtype, ("f", "I"))
    (bits,) = struct.unpack(whole, struct.pack(real, abs(value)))
    sign, step = math.copysign(1, value or direction), 1 << 16 if dtype is DType.BFLOAT16 else 1
    bits += step if sign == direction else -step
    return sign * float(struct.unpack(real, struct.pack(whole, bits))[0])


def float_limits(dtype: DType, bounds: Bounds) -> tuple[float, float]:
    """The least and the greatest float of this type within the bounds."""
    least, most = dtype.limits
    low, high = round_to(dtype, max(bounds.low, least)), round_to(dtype, min(bounds.high, most))
    return (
        low if bounds.holds(low) else next_float(dtype, low, 1),
        high if bounds.holds(high) else next_float(dtype, high, -1),
    )


class Sampler:
    """Its calls are small enough to run, and give different values to different slots."""

    def __init__(self, args: Arguments, random: Random) -> None:
        self.args, self.random = args, random
        self._used: set[int] = set()
        self._is_typical = False

    def pick(self, options: Sequence[T]) -> T:
        return options[self.random.randrange(len(options))]

    def one_in(self, count: int) -> bool:
        return self.random.randrange(count) == count - 1

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return self.random.sample(options, len(options))

    def call(self) -> Call:
        spec, self._used = self.args.spec, set()
        # Where a spec lists no types, its configs are the only sign of what the plugin takes.
        tested = [
            {name: [dtype] for name, dtype in config.input_types.items()} for config in spec.configs
        ]
        listed: list[_Types] = [types.dtypes for types in spec.type_combinations]
        dtypes = self.pick(listed or tested or [{}])
        count = self.pick(spec.input_counts)
        # Fast paths are written for typical attributes: tiny, and equal along every axis.
        self._is_typical = self.one_in(4)
        attributes = {
            attr.name: self._attribute(attr)
            for attr in spec.attributes
            if attr.is_required or self.random.randrange(2 if self._is_typical else 4)
        }
        inputs = tuple(self._tensor(tensor.name, dtypes) for tensor in spec.inputs[:count])
        return self.with_values(
            Call(spec.name, spec.version, inputs, attributes, spec.namespaces[0])
        )

    def with_values(self, call: Call) -> Call:
        """Gives each shape input as many values as it has elements, keeping those that it has.

        Other inputs get none, since a plugin cannot see theirs when it accepts or refuses a call.
        """
        values = {}
        pairs = zip(self.args.spec.inputs, call.inputs, strict=False)
        for position, (described, tensor) in enumerate(pairs):
            if described.is_shape and (count := math.prod(tensor.extents)) <= MAX_ITERATIONS:
                kept = call.values.get(position, ())[: max(count, 0)]
                more = (self.pick(_SHAPE_VALUES) for _ in range(count - len(kept)))
                values[position] = (*kept, *more)
        return call if values == call.values else replace(call, values=values)

    def argument(self, call: Call, name: str) -> Argument:
        """A new value for one argument, of a type that suits the call's other inputs."""
        if name in self.args.attributes:
            return self._attribute(self.args.attributes[name])
        given = self.args.spec.named_inputs(call)
        suited = [
            types.dtypes
            for types in self.args.spec.type_combinations
            if all(types.allows(other, tensor.dtype) for other, tensor in given.items())
        ]
        return self._tensor(name, self.pick(suited or [{}]))

    def integer(self, slot: Slot) -> int:
        allowed, is_extent = self.args.allowed(slot), self.args.is_extent(slot.name)
        if len(allowed) <= 4:
            return self.pick(allowed or [0])
        # An attribute's zero is a mode of its own, but an empty tensor hides most faults.
        start = min(max(2 if is_extent else 1, allowed[0]), allowed[-1])
        if self.one_in(10 if is_extent else 5):
            options = [allowed[0] if allowed[0] > -_SMALL_COUNT else -1, 0, 1, 1]
        elif is_extent and self.one_in(6):
            options = list(_VECTOR_EDGES)
        else:
            small = range(start, start + _SMALL_COUNT + len(self._used))
            options = [value for value in small if value not in self._used]
            options = options[: _SMALL_COUNT if is_extent else _SMALL_COUNT // 2]
        value = self.pick(
            [value for value in options if value in allowed] or allowed[:_SMALL_COUNT]
        )
        self._used.add(value)
        return value

    def boundary_integer(self, slot: Slot) -> int:
        """A value at a limit of the slot, or next to a power of two."""
        allowed = self.args.allowed(slot) or [0]
        if self.one_in(3):
            return self.pick([allowed[-1], allowed[0], allowed[-2:][0]])
        bits = self.pick(range(1, max(abs(allowed[-1]).bit_length(), 1) + 1))
        value = 2 ** self.pick([bits, min(bits, self.pick(range(5, 13)))]) + self.pick([0, 1, -1])
        return value if value in allowed else allowed[-1]

    def shape(self, name: str, rank: int) -> tuple[int, ...]:
        return tuple(self.integer(Slot(name, axis)) for axis in range(rank))

    def _tensor(self, name: str, dtypes: _Types) -> Tensor:
        ranks = self.args.ranks(name)
        common = [rank for rank in ranks if 1 <= rank <= 4]
        rank = self.pick(ranks if not common or self.one_in(5) else common)
        dtype = self.pick(dtypes.get(name) or [DType.FLOAT32])
        format = self.pick(self.args.formats(name, dtype, rank) or [Format.LINEAR])
        return Tensor(dtype, self.shape(name, rank), format)

    def _attribute(self, described: Attribute) -> AttributeValue:
        name = described.name
        if not described.dtypes:
            return self.pick(described.options or ["a", "text", ""])
        dtype = self.pick(described.dtypes)
        if described.is_weights:
            shape = self.shape(name, self.args.ranks(name)[0])
            if described.lengths:
                shape = (*[1] * (len(shape) - 1), self.pick(described.lengths))
            return Weights(dtype, shape)
        range_count = len(described.value_ranges)
        length = self.pick(
            described.lengths or ([range_count] if range_count > 1 else [1, 2, 3, 4])
        )
        elements = tuple(
            self._real(described, index) if dtype.is_float else self.integer(Slot(name, index))
            for index in range(length)
        )
        if self._is_typical and not dtype.is_float and range_count <= 1:
            tiny = [value for value in (1, 2, 3, 0) if value in self.args.allowed(Slot(name, 0))]
            elements = (self.pick(tiny),) * length if tiny else elements
        return elements[0] if described.is_scalar else elements

    def _real(self, described: Attribute, index: int) -> float:
        if described.options is not None:
            return float(self.pick(described.options))
        dtype = described.dtypes[0]
        low, high = float_limits(dtype, bounds_at(described.value_ranges, index))
        common = [value for value in _COMMON_FLOATS if low <= value <= high] or [low / 2 + high / 2]
        return round_to(dtype, self.pick([low, high] if self.one_in(10) else common))
