"""Shrinks a call that shows a fault, keeping the spec's rules met as it goes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from checkers.calls import Call, Weights
from checkers.checking import Checked, check_against
from checkers.findings import Code
from checkers.generation.arguments import Slot, integers, with_integers, with_linear_inputs
from checkers.generation.generator import Generator
from checkers.generation.requirements import broken_by
from checkers.spec import Spec
from checkers.tensors import DType, Format, Tensor

_LINEAR_STEPS = 8  # a fault may show at only some small sizes, so all of them are tried
_SIMPLE_FLOATS = (1.0, 0.0, 0.5, -1.0)


def shrink(spec: Spec, call: Call, shows_fault: Callable[[Checked], bool]) -> Call:
    """A simpler call for which `shows_fault` holds, and which breaks no further rule."""
    return _Shrinker(spec, call, shows_fault).run()


class _Shrinker:
    def __init__(self, spec: Spec, call: Call, shows_fault: Callable[[Checked], bool]) -> None:
        self._generator = Generator(spec, Random(0))
        self._args, self._best, self._shows_fault = self._generator.args, call, shows_fault
        self._broken = broken_by(check_against(spec, call))
        self._tried = {repr(call)}

    def run(self) -> Call:
        before = None
        while before is not self._best:
            before = self._best
            self._attempt(self._all_simplest())
            while any(map(self._attempt, self._simpler_forms())):
                pass
            for slot in self._args.slots(self._best):
                self._lower([slot])
            # Integers that a fault or a rule ties together must shrink together.
            for value in set(self._args.slots(self._best).values()):
                slots = self._args.slots(self._best)
                if len(equal := [slot for slot in slots if slots[slot] == value]) > 1:
                    self._lower(equal)
        return self._best

    def _attempt(self, call: Call) -> bool:
        pinned = self._generator.differences(self._best, call)
        *_, checked = self._generator.repair(call, pinned, next(iter(self._broken), None))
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
        wanted, allowed = int(self._args.is_extent(slot.name)), self._args.allowed(slot) or [0]
        return wanted if wanted in allowed else min(allowed[0], allowed[-1], key=abs)

    def _all_simplest(self) -> Call:
        call = self._best
        for slot in self._args.slots(call):
            call = self._args.put_slot(call, slot, self._simplest(slot))
        return call

    def _complexity(self, call: Call) -> tuple[int, ...]:
        args, slots = self._args.by_name(call).values(), self._args.slots(call)
        arrays = [arg for arg in args if isinstance(arg, Tensor | Weights)]
        reals = [arg for arg in args if isinstance(arg, float)]
        return (
            len(call.inputs) + len(call.attributes),
            len(slots),
            sum(tuple(DType).index(array.dtype) for array in arrays),
            sum(tensor.format is not Format.LINEAR for tensor in call.inputs),
            sum(abs(value - self._simplest(slot)) for slot, value in slots.items()),
            sum((*_SIMPLE_FLOATS, real).index(real) for real in reals),
        )

    def _simpler_forms(self) -> Iterator[Call]:
        call, args = self._best, self._args
        yield with_linear_inputs(call)
        for name, arg in args.by_name(call).items():
            yield args.put(call, name, None)
            values = integers(arg)
            if isinstance(arg, Tensor):
                for dtype in tuple(DType)[: tuple(DType).index(arg.dtype)]:
                    yield from args.retyped(call, name, dtype)
                    # That also mends another input's wrong type, which may be the fault.
                    if any(rule.code is Code.INPUT_TYPE for rule in self._broken):
                        yield args.put(call, name, replace(arg, dtype=dtype))
            if isinstance(arg, Weights):
                yield args.put(call, name, replace(arg, dtype=DType.FLOAT32))
            if isinstance(arg, float):
                yield from (args.put(call, name, simple) for simple in _SIMPLE_FLOATS)
            if values and not isinstance(arg, int):
                for fewer in values[1:], values[:-1], values[: len(values) // 2]:
                    yield args.put(call, name, with_integers(arg, fewer))

    def _lower(self, slots: Sequence[Slot]) -> None:
        """Counts up from the simplest value, then doubles, then bisects."""
        value, start = self._args.slots(self._best).get(slots[0]), self._simplest(slots[0])
        if value is None:
            return

        def fails_at(distance: int) -> bool:
            call, present = self._best, self._args.slots(self._best)
            for slot in filter(present.__contains__, slots):
                call = self._args.put_slot(call, slot, start + distance * direction)
            return self._attempt(call)

        direction, low, high = 1 if value > start else -1, -1, abs(value - start)
        doubling = (_LINEAR_STEPS << power for power in itertools.count())
        for distance in itertools.chain(range(_LINEAR_STEPS), doubling):
            if distance >= high or fails_at(distance):
                high = min(distance, high)
                break
            low = distance
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if fails_at(middle) else (middle, high)
