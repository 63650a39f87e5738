"""What was found in a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from checkers import Call, DType, Finding, Severity, Spec, Verdict

if TYPE_CHECKING:
    from safe_plugins.onnx.ir.graph import Node
    from safe_plugins.onnx.ir.profile import Profile, Shapes
    from safe_plugins.onnx.match.matches import Match, PluginArgs
    from safe_plugins.verification import Verification

DEFAULT_TIME_LIMIT = 20  # seconds, after which what is still open is unproved


@dataclass(frozen=True)
class NodeResult:
    match: Match
    verdict: Verdict
    findings: Sequence[Finding] = ()
    reason: str = ""
    """Why it is declined, or why it keeps a vendor's plugin for which we have a stand-in."""
    args: PluginArgs | None = None
    spec: Spec | None = None
    call: Call | None = None
    """Its shapes may be symbolic."""
    inputs: Sequence[str] = ()
    """For people: each type, with the range of each dimension."""
    outputs: Sequence[str] = ()
    output_types: Sequence[DType] = ()
    counterexample: Shapes | None = None
    """The smallest shapes of the model's inputs at which the node is violated."""
    run: Verification | None = None
    is_replaced: bool = False
    """Whether a user's spec took the place of ours, which makes the plugin another library's."""
    moves_to: str = ""
    """The plugin of ours to which `rewrite` would move it from a vendor's."""

    @property
    def name(self) -> str:
        return self.match.node.name


@dataclass(frozen=True)
class ModelResult:
    path: Path
    profiles: Sequence[Profile]
    results: Sequence[NodeResult]
    other_findings: Sequence[Finding]
    """Those on standard nodes, and on the model as a whole."""
    unknowns: Mapping[str, tuple[int, int]]
    """The bounds of the symbols in calls that are not the profile's. Empty for several profiles."""
    node_count: int
    """Of the whole model, with its functions inlined."""
    output_types: Mapping[str, DType | None]

    @property
    def nodes(self) -> list[NodeResult]:
        return [result for result in self.results if result.verdict is not Verdict.DECLINED]

    @property
    def declined(self) -> list[NodeResult]:
        return [result for result in self.results if result.verdict is Verdict.DECLINED]

    @property
    def not_served(self) -> dict[Node, str]:
        """The nodes that stay standard or a vendor's, each with the reason."""
        return {result.match.node: result.reason for result in self.results if result.reason}

    @property
    def findings(self) -> list[Finding]:
        """The gravest first."""
        found = [*self.other_findings, *(one for node in self.results for one in node.findings)]
        return sorted(found, key=lambda finding: list(Severity).index(finding.severity))

    @property
    def verdict(self) -> Verdict:
        verdict = Verdict.of(self.findings)
        was_run = any(node.run for node in self.results)
        return Verdict.VERIFIED if verdict is Verdict.PROVED and was_run else verdict
