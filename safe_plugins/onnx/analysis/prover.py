"""Decides conditions over a profile, given what the nodes before them need."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from checkers import Code, Finding, Obligation, Verdict
from checkers.expressions import Dim, all_of, any_of, evaluate, negation
from checkers.prove import Proof, Prover
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.ir.profile import Profile, format_shapes
from safe_plugins.onnx.shapes.sizes import Sizes

OUT_OF_TIME = "the time limit was reached"
_UNSETTLED = "it is not settled which shapes enter the branch around it"

_UNWORDED = Finding(Code.INVALID_NODE, "")


@dataclass(frozen=True)
class Assumption:
    """A condition that an earlier node needs, and that was refuted or left undecided.

    Conditions that were proved need no record. Nor do those that depend on data: where one fails
    the model stops there.
    """

    condition: Dim
    reason: str
    """Why no node that depends on it is proved."""
    is_refuted: bool = True


class Context(NamedTuple):
    """The circumstances in which a node runs."""

    guard: Dim = 1
    """Where the branches and loops around it are entered."""
    assumptions: frozenset[Assumption] = frozenset()

    def after(self, assumptions: Iterable[Assumption]) -> Context:
        joined = self.assumptions.union(assumptions)
        return self if len(joined) == len(self.assumptions) else Context(self.guard, joined)

    def assume(self, condition: Dim, reason: str, *, is_refuted: bool = True) -> Assumption:
        return Assumption(any_of([negation(self.guard), condition]), reason, is_refuted)


class ProfileProver:
    def __init__(
        self, profile: Profile, time_limit: float, *, seeks_only_violations: bool = False
    ) -> None:
        self.profile, self.seeks_only_violations = profile, seeks_only_violations
        variables = {name: (span[0], span[2]) for name, span in profile.spans.items()}
        self.sizes = Sizes(variables)
        self._deadline = time.monotonic() + time_limit
        # Half of the time stays with the pass, so that hard rules cannot spoil the easy ones.
        self._prover = Prover(
            variables,
            unknowns=self.sizes.ranges,
            time_limit=time_limit / 2,
            tables=self.sizes.tables,
        )
        self._ends = [(profile.corner(end), dict[Dim, int]()) for end in (0, 2)]
        self._refutations: dict[tuple[Dim, Dim, frozenset[Dim]], Proof | None] = {}

    @property
    def time_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def over(self, profile: Profile, *, seeks_only_violations: bool = False) -> ProfileProver:
        """For a further pass, in the time that is left."""
        return ProfileProver(profile, self.time_left, seeks_only_violations=seeks_only_violations)

    def format(self, dim: Dim) -> str:
        """For people: at the profile's two ends, or by its bounds if the profile leaves it open."""
        if isinstance(dim, int):
            return str(dim)
        if self.sizes.reasons(dim):
            low, high = self.sizes.bounds(dim)
            return f"{max(low, 0)}..{high}" if high < 2**31 else "?"
        return "..".join(str(max(evaluate(dim, point, memo), 0)) for point, memo in self._ends)

    def smallest(self, conditions: Iterable[Dim]) -> dict[str, int] | None:
        return self._prover.smallest(conditions)

    def prove(self, obligations: Iterable[Obligation], context: Context) -> list[Proof]:
        """The proofs of those that do not hold, in words for the model's user."""
        simplify = self.sizes.simplify
        open_ = [one for one in obligations if simplify(one.condition) != 1]
        return list(map(self._reword, self._failures(open_, context)))

    def refute(
        self, condition: Dim, context: Context, finding: Finding = _UNWORDED
    ) -> Proof | None:
        """None if the condition always holds. The layers of a model share most conditions."""
        condition = self.sizes.simplify(condition)
        if condition == 1:
            return None
        key = (condition, context.guard, frozenset(one.condition for one in context.assumptions))
        if key not in self._refutations:
            failures = self._failures([Obligation(condition, _UNWORDED)], context)
            self._refutations[key] = next(iter(failures), None)
        proof = self._refutations[key]
        if proof is None:
            return None
        assert proof.finding is not None
        actual = {**proof.finding.actual, **finding.actual}
        fix = f"{finding.fix} {proof.finding.fix}".strip()
        return self._reword(replace(proof, finding=replace(finding, actual=actual, fix=fix)))

    def may_be_violated(self, condition: Dim) -> bool:
        return self._prover.may_be_violated(self.sizes.simplify(condition))

    def warnings(self, hazards: Sequence[Obligation], context: Context) -> list[Finding]:
        """Of those that are not ruled out, with the smallest shapes for each that is certain."""
        return [
            (proof.verdict is Verdict.VIOLATED and proof.finding) or proof.obligation.finding
            for proof in (self.prove(hazards, context) if hazards else ())
        ]

    def why_unproved(self, proof: Proof) -> str:
        return (*self.sizes.reasons(proof.obligation.condition), proof.reason)[0]

    def narrow(self, context: Context, condition: Dim) -> Context | None:
        """The context inside a branch, or None if no shape of the profile enters it."""
        if self.refute(negation(condition), Context(context.guard)) is None:
            return None
        return context._replace(guard=self.sizes.simplify(all_of([context.guard, condition])))

    def _failures(self, obligations: Sequence[Obligation], context: Context) -> list[Proof]:
        conditions = {obligation.condition for obligation in obligations}
        if not self.profile.spans and context == Context() and conditions <= {0}:
            # Concrete shapes need no solver.
            return [Proof(one, Verdict.VIOLATED, one.finding) for one in obligations]
        ordered = sorted(context.assumptions, key=lambda assumption: assumption.reason)
        given = [context.guard, *(self.sizes.simplify(one.condition) for one in ordered)]
        # A node that no shape reaches breaks no rule. Its assumptions keep it from being proved.
        proofs = self._prover.prove(obligations, given, allow_vacuous=True)
        failures = [proof for proof in proofs if proof.verdict is not Verdict.PROVED]
        # Over a range, a later pass at the counterexample's shapes settles this.
        if self.profile.spans or self.sizes.is_attained(context.guard):
            return failures
        return [replace(proof, verdict=Verdict.UNPROVED, reason=_UNSETTLED) for proof in failures]

    def _reword(self, proof: Proof) -> Proof:
        assert proof.finding is not None
        if proof.verdict is not Verdict.VIOLATED:
            return replace(proof, finding=as_unproved(self.why_unproved(proof), proof.finding))
        if not self.profile.spans:
            return proof
        shapes = format_shapes(self.profile.shapes_at(proof.counterexample))
        actual = {**proof.finding.actual, "--shapes": shapes}
        return replace(proof, finding=replace(proof.finding, actual=actual))


def fails_first(node: Node) -> str:
    return f"{node.operator} {node.name!r} fails first"


def as_unproved(reason: str, finding: Finding) -> Finding:
    """In the place of `finding`, whose rule is not decided."""
    message = f"Left to the run-time check, because {reason}."
    return replace(finding, code=Code.UNPROVED, message=message, actual={}, fix="")
