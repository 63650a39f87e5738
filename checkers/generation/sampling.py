"""Draws each part of a call on its own. The rules between parts are met later, by steering.

Every choice is a `randrange` whose zero is the plainest outcome, so that Hypothesis can shrink it.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping, Sequence
from random import Random
from typing import TypeVar

from checkers.calls import AttributeValue, Call, Weights
from checkers.generation.arguments import Argument, Arguments, Slot
from checkers.spec import Attribute, Bounds, bounds_at
from checkers.tensors import DType, Format, Tensor, round_to

T = TypeVar("T")

_VECTOR_EDGES = (15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 127, 128, 129)
_PLAIN_FLOATS = (1.0, 0.5, 0.25, 0.0625, 0.3, 2.0, 1e-5, 0.0, -1.0, -0.3, 7.5)
_PLAIN_COUNT = 8  # the small integers that a slot chooses from


def neighbour(dtype: DType, value: float, direction: int) -> float:
    """The next float of this type above `value`, or with a direction of -1, below it."""
    real, whole = {DType.FLOAT16: ("e", "H"), DType.FLOAT64: ("d", "Q")}.get(dtype, ("f", "I"))
    (bits,) = struct.unpack(whole, struct.pack(real, abs(value)))
    sign = math.copysign(1, value or direction)
    bits += 1 if sign == direction else -1
    return sign * float(struct.unpack(real, struct.pack(whole, bits))[0])


def float_ends(dtype: DType, bounds: Bounds) -> tuple[float, float]:
    """The least and the greatest float of this type within the bounds."""
    least, most = dtype.limits
    low, high = round_to(dtype, max(bounds.low, least)), round_to(dtype, min(bounds.high, most))
    return (
        low if bounds.holds(low) else neighbour(dtype, low, 1),
        high if bounds.holds(high) else neighbour(dtype, high, -1),
    )


class Sampler:
    """Its calls are small enough to run, and give different values to different slots."""

    def __init__(self, parts: Arguments, random: Random) -> None:
        self.parts, self.random = parts, random
        self._used: set[int] = set()
        self._is_usual = False

    def pick(self, options: Sequence[T]) -> T:
        return options[self.random.randrange(len(options))]

    def one_in(self, count: int) -> bool:
        return self.random.randrange(count) == count - 1

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return self.random.sample(options, len(options))

    def call(self) -> Call:
        spec, self._used = self.parts.spec, set()
        # Where a spec lists no types, its configs are the only sign of what the plugin takes.
        tested = [{name: [of] for name, of in one.input_types.items()} for one in spec.configs]
        listed: list[Mapping[str, Sequence[DType]]] = [one.dtypes for one in spec.type_combinations]
        dtypes = self.pick(listed or tested or [{}])
        required = sum(not of.is_optional for of in spec.inputs)
        count = self.pick(range(required, len(spec.inputs) + 1))
        # Fast paths wait for the usual attributes, which are tiny and alike along both axes.
        self._is_usual = self.one_in(4)
        attributes = {
            of.name: self._attribute(of)
            for of in spec.attributes
            if of.is_required or self.random.randrange(2 if self._is_usual else 4)
        }
        inputs = tuple(self._tensor(of.name, dtypes) for of in spec.inputs[:count])
        return Call(spec.name, spec.version, inputs, attributes, spec.namespaces[0])

    def part(self, call: Call, name: str) -> Argument:
        """A new value for one part, of a type that suits the call's other inputs."""
        if name in self.parts.attributes:
            return self._attribute(self.parts.attributes[name])
        given = [*zip(self.parts.inputs, call.inputs, strict=False)]
        suited = [
            one.dtypes
            for one in self.parts.spec.type_combinations
            if all(of.dtype in one.dtypes.get(other, [of.dtype]) for other, of in given)
        ]
        return self._tensor(name, self.pick(suited or [{}]))

    def integer(self, slot: Slot) -> int:
        allowed, is_extent = self.parts.allowed(slot), self.parts.is_extent(slot.name)
        if len(allowed) <= 4:
            return self.pick(allowed or [0])
        # An attribute's zero is a mode of its own, but an empty tensor hides most faults.
        start = min(max(2 if is_extent else 1, allowed[0]), allowed[-1])
        if self.one_in(10 if is_extent else 5):
            options = [allowed[0] if allowed[0] > -_PLAIN_COUNT else -1, 0, 1, 1]
        elif is_extent and self.one_in(6):
            options = list(_VECTOR_EDGES)
        else:
            plain = range(start, start + _PLAIN_COUNT + len(self._used))
            options = [value for value in plain if value not in self._used]
            options = options[: _PLAIN_COUNT if is_extent else _PLAIN_COUNT // 2]
        value = self.pick([of for of in options if of in allowed] or allowed[:_PLAIN_COUNT])
        self._used.add(value)
        return value

    def boundary_integer(self, slot: Slot) -> int:
        """One at a limit of the slot, or beside a power of two."""
        allowed = self.parts.allowed(slot) or [0]
        if self.one_in(3):
            return self.pick([allowed[-1], allowed[0], allowed[-2:][0]])
        bits = self.pick(range(1, max(abs(allowed[-1]).bit_length(), 1) + 1))
        value = 2 ** self.pick([bits, min(bits, self.pick(range(5, 13)))]) + self.pick([0, 1, -1])
        return value if value in allowed else allowed[-1]

    def shape(self, name: str, rank: int) -> tuple[int, ...]:
        return tuple(self.integer(Slot(name, axis)) for axis in range(rank))

    def _tensor(self, name: str, dtypes: Mapping[str, Sequence[DType]]) -> Tensor:
        ranks = self.parts.ranks(name)
        usual = [rank for rank in ranks if 1 <= rank <= 4]
        rank = self.pick(ranks if not usual or self.one_in(5) else usual)
        dtype = self.pick(dtypes.get(name) or [DType.FLOAT32])
        format = self.pick(self.parts.formats(name, dtype, rank) or [Format.LINEAR])
        return Tensor(dtype, self.shape(name, rank), format)

    def _attribute(self, described: Attribute) -> AttributeValue:
        name = described.name
        if not described.dtypes:
            return self.pick(described.options or ["a", "text", ""])
        dtype = self.pick(described.dtypes)
        if described.is_weights:
            shape = self.shape(name, self.parts.ranks(name)[0])
            if described.lengths:
                shape = (*[1] * (len(shape) - 1), self.pick(described.lengths))
            return Weights(dtype, shape)
        usual = len(described.value_ranges)
        length = self.pick(described.lengths or ([usual] if usual > 1 else [1, 2, 3, 4]))
        elements = tuple(
            self._real(described, index) if dtype.is_float else self.integer(Slot(name, index))
            for index in range(length)
        )
        if self._is_usual and not dtype.is_float and usual <= 1:
            tiny = [of for of in (1, 2, 3, 0) if of in self.parts.allowed(Slot(name, 0))]
            elements = (self.pick(tiny),) * length if tiny else elements
        return elements[0] if described.is_scalar else elements

    def _real(self, described: Attribute, index: int) -> float:
        if described.options is not None:
            return float(self.pick(described.options))
        dtype = described.dtypes[0]
        low, high = float_ends(dtype, bounds_at(described.value_ranges, index))
        plain = [value for value in _PLAIN_FLOATS if low <= value <= high] or [low / 2 + high / 2]
        return round_to(dtype, self.pick([low, high] if self.one_in(10) else plain))
