"""Decides conditions over a profile, and keeps track of those that later nodes cannot count on."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from checkers import Code, Finding, Obligation
from checkers.expressions import Dim, all_of, any_of, evaluate, negation, symbols
from checkers.prove import Proof, Prover, Verdict
from safe_plugins.onnx.graph import Node
from safe_plugins.onnx.profile import Profile, spell_shapes
from safe_plugins.onnx.sizes import Sizes


@dataclass(frozen=True, eq=False)
class Premise:
    """A condition that a node needs, and that was refuted or left undecided.

    Conditions that were proved need no record. Nor do those that depend on data: where one fails
    the model stops there, and no later plugin is called.
    """

    condition: Dim
    doubt: str
    """Why no node that depends on it is proved."""
    finding: Finding | None = None
    """To be reported if a site depends on it. A site reports its own findings."""


@dataclass(frozen=True)
class Context:
    """The circumstances in which a node runs."""

    guard: Dim = 1
    """Where the branches and loops around it are entered."""
    premises: frozenset[Premise] = frozenset()

    def after(self, premises: Iterable[Premise]) -> Context:
        return replace(self, premises=self.premises.union(premises))

    def premise(self, condition: Dim, doubt: str, finding: Finding | None = None) -> Premise:
        return Premise(any_of([negation(self.guard), condition]), doubt, finding)


class Decider:
    def __init__(self, profile: Profile, time_limit: float) -> None:
        self.profile = profile
        self._variables = {name: (span[0], span[2]) for name, span in profile.spans.items()}
        self.sizes = Sizes(self._variables)
        self._deadline = time.monotonic() + time_limit
        self._declared: set[str] = set()
        self._prover = self._new_prover()
        self._ends = [(profile.corner(end), dict[Dim, int]()) for end in (0, 2)]
        self.assumed: dict[Node, None] = {}
        """The standard nodes with a requirement that was passed over, for resting on an unknown."""
        self.has_open_branch = False
        """Whether a branch was entered on a condition that depends on an unknown."""

    @property
    def time_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def _new_prover(self) -> Prover:
        unknowns = {name: self.sizes.ranges[name] for name in self.sizes.unknowns}
        self._declared = {*self._variables, *unknowns}
        # Half of the time stays with the pass, so that hard rules cannot spoil the easy ones.
        return Prover(self._variables, unknowns=unknowns, time_limit=self.time_left / 2)

    def spell(self, dim: Dim) -> str:
        """For people: at the profile's two ends, or by its bounds if the profile leaves it open."""
        if isinstance(dim, int):
            return str(dim)
        if self.sizes.reasons(dim):
            low, high = self.sizes.bounds(dim)
            return f"{max(low, 0)}..{high}" if high < 2**31 else "?"
        return "..".join(str(evaluate(dim, point, memo)) for point, memo in self._ends)

    def prove(self, obligations: Sequence[Obligation], context: Context) -> list[Proof]:
        """The proofs of those that do not hold, in words for the model's user."""
        conditions = [obligation.condition for obligation in obligations]
        if not self._variables and context == Context() and set(conditions) <= {0}:
            # Concrete shapes need no solver.
            return [Proof(one, Verdict.VIOLATED, one.finding) for one in obligations]
        if self.sizes.unknowns and not symbols(*conditions, context.guard) <= self._declared:
            self._prover = self._new_prover()
        ordered = sorted(context.premises, key=lambda premise: premise.doubt)
        assumptions = [context.guard, *(premise.condition for premise in ordered)]
        # A node that no shape reaches breaks no rule. Its premises keep it from being proved.
        proofs = self._prover.prove(obligations, assumptions, allow_vacuous=True)
        return [self._reword(proof) for proof in proofs if proof.verdict is not Verdict.PROVED]

    def _reword(self, proof: Proof) -> Proof:
        assert proof.finding is not None
        if proof.verdict is Verdict.VIOLATED:
            if not self._variables:
                return proof
            shapes = spell_shapes(self.profile.shapes_at(proof.counterexample))
            actual = {**proof.finding.actual, "--shapes": shapes}
            return replace(proof, finding=replace(proof.finding, actual=actual))
        reasons = self.sizes.reasons(proof.obligation.condition)
        return replace(proof, finding=left_open((*reasons, proof.reason)[0], proof.finding.rule))

    def refute(self, condition: Dim, finding: Finding, context: Context) -> Proof | None:
        """None if the condition always holds. One that depends on data is not looked into."""
        condition = self.sizes.simplify(condition)
        obligation = Obligation(condition, finding)
        if condition == 1:
            return None
        if self.sizes.reasons(condition):
            return Proof(obligation, Verdict.UNPROVED)
        return next(iter(self.prove([obligation], context)), None)

    def premises(
        self, node: Node, requirements: Iterable[tuple[Dim, Finding]], context: Context
    ) -> list[Premise]:
        """What remains of a standard node's requirements once they are decided."""
        found: list[Premise] = []
        for condition, finding in dict(requirements).items():
            proof = self.refute(condition, finding, context.after(found))
            if proof and proof.finding and proof.verdict is Verdict.VIOLATED:
                found.append(context.premise(condition, fails_first(node), proof.finding))
            elif proof and proof.finding:
                doubt = f"{node.operator} {node.name!r} may fail first: {proof.reason}"
                found.append(context.premise(condition, doubt))
            elif proof:
                self.assumed[node] = None
        return found

    def narrow(self, context: Context, condition: Dim) -> Context | None:
        """The context inside a branch, or None if no shape of the profile enters it."""
        self.has_open_branch |= bool(self.sizes.reasons(condition))
        entered = Finding(Code.UNPROVED, "The branch is entered.")
        if self.refute(negation(condition), entered, Context(context.guard)) is None:
            return None
        return replace(context, guard=all_of([context.guard, condition]))


def fails_first(node: Node) -> str:
    return f"{node.operator} {node.name!r} fails first"


def left_open(reason: str, rule: str) -> Finding:
    return Finding(Code.UNPROVED, f"Left to the run-time check, because {reason}.", rule)
