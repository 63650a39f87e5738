"""Shrinks a call that shows a fault, keeping the spec's rules met as it goes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from checkers.calls import Call, Weights
from checkers.checking import Checked, check_against
from checkers.generation.arguments import Slot, integers, with_integers
from checkers.generation.generator import Generator
from checkers.generation.requirements import broken_by
from checkers.spec import Spec
from checkers.tensors import DType, Format, Tensor

_LINEAR_STEPS = 8  # faults at small sizes come and go, so those sizes are all tried
_SIMPLE_FLOATS = (1.0, 0.0, 0.5, -1.0)


def shrink(spec: Spec, call: Call, shows_fault: Callable[[Checked], bool]) -> Call:
    """A simpler call for which `shows_fault` holds, and which breaks no further rule."""
    return _Shrinker(spec, call, shows_fault).run()


class _Shrinker:
    def __init__(self, spec: Spec, call: Call, shows_fault: Callable[[Checked], bool]) -> None:
        self._generator = Generator(spec, Random(0))
        self._parts, self._best, self._shows_fault = self._generator.parts, call, shows_fault
        self._broken = broken_by(check_against(spec, call))
        self._tried = {repr(call)}

    def run(self) -> Call:
        before = None
        while before is not self._best:
            before = self._best
            self._attempt(self._plainest())
            while any(map(self._attempt, self._simpler_forms())):
                pass
            for slot in self._parts.slots(self._best):
                self._lower([slot])
            # Integers that a fault or a rule ties together must fall together.
            for value in set(self._parts.slots(self._best).values()):
                alike = [slot for slot, of in self._parts.slots(self._best).items() if of == value]
                if len(alike) > 1:
                    self._lower(alike)
        return self._best

    def _attempt(self, call: Call) -> bool:
        pinned = self._generator.differences(self._best, call)
        *_, checked = self._generator.mend(call, pinned, next(iter(self._broken), None))
        text, broken = repr(checked.call), broken_by(checked)
        if text in self._tried or self._complexity(checked.call) >= self._complexity(self._best):
            return False
        self._tried.add(text)
        if not set(broken) <= set(self._broken) or not self._shows_fault(checked):
            return False
        self._best, self._broken = checked.call, broken
        return True

    def _simplest(self, slot: Slot) -> int:
        """An extent of 1 is simpler than an empty tensor."""
        wanted, allowed = int(self._parts.is_extent(slot.name)), self._parts.allowed(slot) or [0]
        return wanted if wanted in allowed else min(allowed[0], allowed[-1], key=abs)

    def _plainest(self) -> Call:
        call = self._best
        for slot in self._parts.slots(call):
            call = self._parts.put_slot(call, slot, self._simplest(slot))
        return call

    def _complexity(self, call: Call) -> tuple[int, ...]:
        parts, slots = self._parts.of(call).values(), self._parts.slots(call)
        arrays = [part for part in parts if isinstance(part, Tensor | Weights)]
        return (
            len(call.inputs) + len(call.attributes),
            len(slots),
            sum(tuple(DType).index(array.dtype) for array in arrays),
            sum(tensor.format is not Format.LINEAR for tensor in call.inputs),
            sum(abs(value - self._simplest(slot)) for slot, value in slots.items()),
            sum((*_SIMPLE_FLOATS, of).index(of) for of in parts if isinstance(of, float)),
        )

    def _simpler_forms(self) -> Iterator[Call]:
        call, parts = self._best, self._parts
        yield replace(call, inputs=tuple(replace(of, format=Format.LINEAR) for of in call.inputs))
        for name, part in parts.of(call).items():
            yield parts.put(call, name, None)
            values = integers(part)
            if isinstance(part, Tensor):
                for dtype in tuple(DType)[: tuple(DType).index(part.dtype)]:
                    yield from parts.retyped(call, name, dtype)
            if isinstance(part, Weights):
                yield parts.put(call, name, replace(part, dtype=DType.FLOAT32))
            if isinstance(part, float):
                yield from (parts.put(call, name, simple) for simple in _SIMPLE_FLOATS)
            if values and not isinstance(part, int):
                for fewer in values[1:], values[:-1], values[: len(values) // 2]:
                    yield parts.put(call, name, with_integers(part, fewer))

    def _lower(self, slots: Sequence[Slot]) -> None:
        """Counts up from the simplest value, then doubles, then bisects."""
        value, start = self._parts.slots(self._best).get(slots[0]), self._simplest(slots[0])
        if value is None:
            return

        def holds_at(distance: int) -> bool:
            call, present = self._best, self._parts.slots(self._best)
            for slot in filter(present.__contains__, slots):
                call = self._parts.put_slot(call, slot, start + distance * direction)
            return self._attempt(call)

        direction, low, high = 1 if value > start else -1, -1, abs(value - start)
        doubling = (_LINEAR_STEPS << power for power in itertools.count())
        for distance in itertools.chain(range(_LINEAR_STEPS), doubling):
            if distance >= high or holds_at(distance):
                high = min(distance, high)
                break
            low = distance
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if holds_at(middle) else (middle, high)
