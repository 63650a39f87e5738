"""Constructs valid calls and near misses: it samples a call, then repairs the rules it breaks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from checkers.calls import Call
from checkers.checking import Checked, check_against
from checkers.findings import Code, Finding, SpecError
from checkers.generation.arguments import Arguments, Slot, integers, with_integers
from checkers.generation.repair import NON_INTEGER, Repairer
from checkers.generation.requirements import Requirement, broken_by, requirements
from checkers.generation.sampling import Sampler
from checkers.generation.violations import violate
from checkers.spec import Spec

_MAX_ROUNDS = 6  # of edits to one call
_MAX_ATTEMPTS = 200
_MAX_ELEMENTS = 2**13  # of a tensor with many axes


def _is_too_large(shape: tuple[int, ...]) -> bool:
    return len(shape) > 5 and math.prod(max(extent, 1) for extent in shape) > _MAX_ELEMENTS


def require_usable(spec: Spec) -> None:
    """Raises SpecError unless the spec says enough to make calls from."""
    for defect in spec.defects:
        raise SpecError(defect)
    if not spec.describes_inputs:
        message, fix = f"The contract of {spec} describes no inputs.", "Add them to the spec."
        raise SpecError(Finding(Code.UNSPECIFIED, message, fix=fix, place=spec.place))


class Generator:
    """Each method yields every call that it tries, checked. The last one is its result."""

    def __init__(self, spec: Spec, random: Random) -> None:
        self.spec, self.args = spec, Arguments(spec)
        self.sampler = Sampler(self.args, random)
        self.requirements = requirements(spec)
        self._formulas = {str(rule): rule.formula for rule in spec.rules}

    def valid_call(self, start: Call | None = None) -> Iterator[Checked]:
        """Ends at a valid call of modest size, or raises SpecError."""
        for _ in range(_MAX_ATTEMPTS):
            for checked in self.repair(start or self.sampler.call()):
                yield checked
            if checked.ok:
                yield from self._reduced(checked)
                return
            start = None
        last = ", ".join(map(str, broken_by(checked))) or checked.findings[0].message
        message = f"No valid call to {self.spec} could be constructed. The last one broke: {last}"
        fix = "Run `safe-plugins lint` on the spec."
        raise SpecError(Finding(Code.UNSATISFIABLE, f"{message}.", fix=fix, place=self.spec.place))

    def _reduced(self, checked: Checked) -> Iterator[Checked]:
        """Small extents multiply to a large tensor if there are many, so halve the largest."""
        while shapes := [one.extents for one in checked.call.inputs if _is_too_large(one.extents)]:
            largest = max(shapes[0])
            inputs = tuple(
                replace(one, shape=tuple(n // 2 if n == largest else n for n in one.extents))
                for one in checked.call.inputs
            )
            call = self.sampler.with_values(replace(checked.call, inputs=inputs))
            if not (checked := check_against(self.spec, call)).ok:
                return
            yield checked

    def boundary_call(self, call: Call) -> Iterator[Checked]:
        """Moves one integer of a valid call to a boundary value. The result may not be valid."""
        slots = [slot for slot in self.args.slots(call) if len(self.args.allowed(slot)) > 1]
        if slots:
            slot = self.sampler.pick(slots)
            edited = self.args.put_slot(call, slot, self.sampler.boundary_integer(slot))
            yield from self.repair(edited, frozenset([slot]))

    def near_miss(self, call: Call, requirement: Requirement) -> Iterator[Checked]:
        """Tries to end at a call that breaks this requirement and no other."""
        edited = violate(self.sampler, call, requirement)
        yield from self.repair(edited, self.differences(call, edited), requirement)

    def repair(
        self, call: Call, pinned: frozenset[Slot] = frozenset(), skip: Requirement | None = None
    ) -> Iterator[Checked]:
        """Edits the call towards meeting every rule but `skip`."""
        call = self.sampler.with_values(call)
        for _ in range(_MAX_ROUNDS):
            yield (checked := check_against(self.spec, call))
            rules = (rule for rule in broken_by(checked) if rule.code is Code.CONSTRAINT)
            unmet = [rule for rule in rules if rule != skip]
            if not unmet:
                return
            repairer = Repairer(self.sampler, call, pinned)
            for requirement in unmet:
                repairer.force(self._formulas[requirement.subject], True)
            if repairer.call == call:
                return
            call = repairer.call

    def differences(self, before: Call, after: Call) -> frozenset[Slot]:
        old, new = self.args.by_name(before), self.args.by_name(after)
        changed = set()
        for name in old.keys() | new.keys():
            was, now = integers(old.get(name)), integers(new.get(name))
            if was and len(was) == len(now) and with_integers(old[name], now) == new[name]:
                changed |= {Slot(name, at) for at in range(len(now)) if was[at] != now[at]}
            elif old.get(name) != new.get(name):
                changed.add(Slot(name, NON_INTEGER))
        return frozenset(changed)
