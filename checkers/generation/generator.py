"""Constructs valid calls and near misses: a draft, then an edit for each rule that it breaks."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from checkers.calls import Call
from checkers.checking import Checked, check_against
from checkers.findings import Code, Finding, SpecError
from checkers.generation.arguments import Arguments, Slot, integers, with_integers
from checkers.generation.repair import WHOLE, Repairer
from checkers.generation.requirements import Requirement, broken_by, requirements
from checkers.generation.sampling import Sampler
from checkers.generation.violations import violate
from checkers.spec import Spec

_MAX_ROUNDS = 6  # of edits to one call
_MAX_DRAFTS = 200


def require_usable(spec: Spec) -> None:
    """Raises SpecError unless the spec says enough to make calls from."""
    for defect in spec.defects:
        raise SpecError(defect)
    if not spec.describes_inputs:
        message, fix = f"The contract of {spec} describes no inputs.", "Add them to the spec."
        raise SpecError(Finding(Code.UNSPECIFIED, message, fix=fix, place=spec.place))


class Generator:
    """Each walk yields every call on its way, checked. The last is where it was going."""

    def __init__(self, spec: Spec, random: Random) -> None:
        self.spec, self.parts = spec, Arguments(spec)
        self.sampler = Sampler(self.parts, random)
        self.requirements = requirements(spec)
        self._formulas = {str(rule): rule.formula for rule in spec.rules}

    def valid_call(self, draft: Call | None = None) -> Iterator[Checked]:
        """Ends at a valid call of modest size, or raises SpecError."""
        for _ in range(_MAX_DRAFTS):
            for checked in self.mend(draft or self.sampler.call()):
                yield checked
            if checked.ok:
                return
            draft = None
        last = ", ".join(map(str, broken_by(checked))) or checked.findings[0].message
        message = f"No valid call to {self.spec} could be constructed. The last one broke: {last}"
        fix = "Run `safe-plugins lint` on the spec."
        raise SpecError(Finding(Code.UNSATISFIABLE, f"{message}.", fix=fix, place=self.spec.place))

    def boundary_call(self, call: Call) -> Iterator[Checked]:
        """Takes one integer of a valid call far away. It may end at a call that is not valid."""
        slots = [slot for slot in self.parts.slots(call) if len(self.parts.allowed(slot)) > 1]
        if slots:
            slot = self.sampler.pick(slots)
            far = self.parts.put_slot(call, slot, self.sampler.boundary_integer(slot))
            yield from self.mend(far, frozenset([slot]))

    def near_miss(self, call: Call, requirement: Requirement) -> Iterator[Checked]:
        """Tries to end at a call that breaks this requirement and no other."""
        edited = violate(self.sampler, call, requirement)
        yield from self.mend(edited, self.differences(call, edited), requirement)

    def mend(
        self, call: Call, pinned: frozenset[Slot] = frozenset(), spared: Requirement | None = None
    ) -> Iterator[Checked]:
        """Edits the call towards meeting every rule but `spared`."""
        for _ in range(_MAX_ROUNDS):
            yield (checked := check_against(self.spec, call))
            unmet = [of for of in broken_by(checked) if of.code is Code.CONSTRAINT and of != spared]
            if not unmet:
                return
            steering = Repairer(self.sampler, call, pinned)
            for requirement in unmet:
                steering.force(self._formulas[requirement.subject], True)
            if steering.call == call:
                return
            call = steering.call

    def differences(self, before: Call, after: Call) -> frozenset[Slot]:
        old, new = self.parts.of(before), self.parts.of(after)
        changed = set()
        for name in old.keys() | new.keys():
            was, now = integers(old.get(name)), integers(new.get(name))
            if was and len(was) == len(now) and with_integers(old[name], now) == new[name]:
                changed |= {Slot(name, at) for at in range(len(now)) if was[at] != now[at]}
            elif old.get(name) != new.get(name):
                changed.add(Slot(name, WHOLE))
        return frozenset(changed)
