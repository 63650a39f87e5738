"""Decides what standard nodes need, and keeps one finding for each cause."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from checkers import Code, Finding, Place, Verdict
from checkers.expressions import Dim, substitute, symbol, symbols
from safe_plugins.onnx.analysis.prover import Context, ProfileProver, fails_first
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.ir.profile import Shapes
from safe_plugins.onnx.shapes.inference_context import InferenceContext

_Point = tuple[int, ...]
_MAX_SHOWN = 4  # inputs of a node


class StandardCheck:
    def __init__(self, prover: ProfileProver, path: Path) -> None:
        self._prover, self._file = prover, str(path)
        self._violations: dict[tuple[Node, str], tuple[_Point, Finding]] = {}
        self._refuted: dict[tuple[Dim, _Point], Node] = {}
        self._others: dict[tuple[Node, str], Finding] = {}
        self._open: dict[str, dict[Node, str]] = defaultdict(dict)
        self._open_nodes: set[Node] = set()
        self._explained: set[str] = set()

    def place(self, node: Node) -> Place:
        return Place(node.name, self._file)

    @property
    def failing_places(self) -> set[Place]:
        return {finding.place for _, finding in self._violations.values()}

    @property
    def findings(self) -> list[Finding]:
        """Violations come first, by their smallest failing shapes."""
        violations = sorted(self._violations.values(), key=lambda entry: entry[0])
        failing = {node for node, _ in self._violations}
        return [
            *(finding for _, finding in violations),
            *self._others.values(),
            *(
                self._unproved(reason, rules)
                for reason, rules in self._open.items()
                if reason not in self._explained and not rules.keys() <= failing
            ),
        ]

    def report(self, node: Node, findings: Iterable[Finding]) -> None:
        """For findings that do not depend on shapes."""
        for finding in findings:
            self._others.setdefault((node, finding.message), finding.at(self.place(node)))

    def explain(self, reason: str) -> None:
        """Nodes that are unproved for this reason need no finding, since its cause has one."""
        self._explained.add(reason)

    def leave_unproved(self, node: Node, reason: str, context: Context, rule: str = "") -> None:
        if not any(assumption.is_refuted for assumption in context.assumptions):
            self._open[reason].setdefault(node, rule)
            self._open_nodes.add(node)

    def forget(self, nodes: Iterable[Node], counterexample: Shapes | None) -> None:
        """For nodes whose faults a plugin's contract reports, from that counterexample on."""
        forgotten, first = set(nodes), _flat(counterexample or {})
        self._violations = {
            key: entry
            for key, entry in self._violations.items()
            if key[0] not in forgotten or entry[0] < first
        }

    def require(self, ctx: InferenceContext, context: Context) -> Context:
        """Decides a node's requirements, and gives the context of the nodes after it."""
        for condition, rule in ctx.requirements.items():
            if self._matters(ctx.node, condition) and self._prover.refute(condition, context):
                context = self.decide(ctx.node, condition, _unmet(ctx, rule), context)
        return context

    def _matters(self, node: Node, condition: Dim) -> bool:
        """Whether deciding it can change the result.

        A condition on an unknown can only leave its node unproved. That adds nothing to a search
        for violations, or after an earlier walk of a loop has done so for the same reason.
        """
        prover = self._prover
        if not prover.seeks_only_violations and node not in self._open_nodes:
            return True
        reasons = prover.sizes.reasons(condition)
        if not reasons or prover.may_be_violated(condition):
            return True
        return not prover.seeks_only_violations and node not in self._open.get(reasons[0], ())

    def decide(self, node: Node, condition: Dim, finding: Finding, context: Context) -> Context:
        proof = self._prover.refute(condition, context, finding)
        if proof is None or proof.finding is None:
            return context
        if proof.verdict is Verdict.VIOLATED:
            point = _flat(self._prover.profile.shapes_at(proof.counterexample))
            self._violate(node, condition, point, self._with_naming_hint(proof.finding, condition))
            return context.after([context.assume(condition, fails_first(node))])
        self.leave_unproved(node, self._prover.why_unproved(proof), context, finding.rule)
        if self._prover.sizes.reasons(condition):
            return context
        reason = f"{node.operator} {node.name!r} may fail first: {proof.reason}"
        return context.after([context.assume(condition, reason, is_refuted=False)])

    def _with_naming_hint(self, finding: Finding, condition: Dim) -> Finding:
        names = sorted(symbols(condition))
        if len(names) != 2:
            return finding
        if self._prover.sizes.simplify(substitute(condition, {names[0]: symbol(names[1])})) != 1:
            return finding
        hint = f"If {' and '.join(names)} are always equal, give them one name in the model."
        return replace(finding, fix=f"{finding.fix} {hint}")

    def _violate(self, node: Node, condition: Dim, point: _Point, finding: Finding) -> None:
        self.explain(fails_first(node))
        first = self._refuted.setdefault((condition, point), node)
        if condition != 0 and first is not node:  # such as the reshapes of query, key and value
            return
        key = (node, finding.rule or finding.message)
        if key not in self._violations or point < self._violations[key][0]:
            self._violations[key] = point, finding.at(self.place(node))

    def _unproved(self, reason: str, rules: Mapping[Node, str]) -> Finding:
        (node, rule), *others = rules.items()
        more = f" and {len(others)} more" * bool(others)
        own = f"{node.operator} {node.name!r} "
        if reason.startswith(own) and not others:
            reason = f"it {reason.removeprefix(own)}"
        subject = f"This {node.op_type}{more} {'are' if others else 'is'}"
        return Finding(
            Code.UNPROVED, f"{subject} not proved, because {reason}.", rule, place=self.place(node)
        )


def _flat(shapes: Shapes) -> _Point:
    return tuple(extent for shape in shapes.values() for extent in shape)


def _unmet(ctx: InferenceContext, rule: str) -> Finding:
    node, actual = ctx.node, {}
    for name, value in zip(node.inputs[:_MAX_SHOWN], ctx.inputs, strict=False):
        if value is None or value.shape is None:
            continue
        actual[f"shape({name})"] = str(list(value.shape))
        if value.dtype and "int" in value.dtype:
            if value.elements is not None and len(value.shape) < 2 and value.elements.size <= 8:
                del actual[f"shape({name})"]
                actual[name] = str(value.elements.tolist())
            elif value.bounds and value.bounds.is_tight:
                actual[f"range({name})"] = f"{value.bounds.low}..{value.bounds.high}"
    message = f"This {node.op_type} does not accept its input shapes."
    return Finding(Code.INVALID_NODE, message, rule, actual, "Change the profile or the model.")
