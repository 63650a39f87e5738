"""What was found in a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from checkers import Call, Finding, Severity

if TYPE_CHECKING:
    from safe_plugins.onnx.profile import Profile, Shapes
    from safe_plugins.onnx.sites import Binding, Site
    from safe_plugins.verification import Verification

DEFAULT_TIME_LIMIT = 20  # seconds, after which what is still open is unproved


class Verdict(StrEnum):
    """From best to worst."""

    UNREACHED = "unreached"  # in a branch or a loop that no shape of the profile enters
    VERIFIED = "verified"
    PROVED = "proved"
    DECLINED = "declined"  # left as standard nodes, so no plugin is called
    UNPROVED = "unproved"
    VIOLATED = "violated"

    @classmethod
    def of(cls, findings: Iterable[Finding]) -> Verdict:
        severities = {finding.severity for finding in findings}
        if Severity.ERROR in severities:
            return cls.VIOLATED
        return cls.UNPROVED if Severity.UNPROVED in severities else cls.PROVED

    def is_worse_than(self, other: Verdict) -> bool:
        return list(Verdict).index(self) > list(Verdict).index(other)

    def overrules(self, earlier: Verdict) -> bool:
        """Whether a later look at a node, as in a loop's next walk, replaces the earlier one.

        An unproved node may be rewritten. So a reason to decline it stands, and otherwise the later
        look does, whose fields suit more iterations.
        """
        if earlier is Verdict.UNPROVED:
            return self.is_worse_than(Verdict.PROVED)
        if earlier is Verdict.DECLINED:
            return self is Verdict.VIOLATED
        return self.is_worse_than(earlier)


@dataclass(frozen=True)
class NodeResult:
    site: Site
    verdict: Verdict
    findings: Sequence[Finding] = ()
    reason: str = ""
    """Why it is declined."""
    binding: Binding | None = None
    call: Call | None = None
    """Its shapes may be symbolic."""
    inputs: Sequence[str] = ()
    """For people: each type, with the range of each dimension."""
    outputs: Sequence[str] = ()
    counterexample: Shapes | None = None
    """The smallest shapes of the model's inputs at which the node is violated."""
    run: Verification | None = None
    is_replaced: bool = False
    """Whether a user's spec took the place of ours, which makes the plugin another library's."""

    @property
    def name(self) -> str:
        return self.site.node.name


@dataclass(frozen=True)
class ModelResult:
    path: Path
    profiles: Sequence[Profile]
    results: Sequence[NodeResult]
    other_findings: Sequence[Finding]
    """Those on standard nodes, and on the model as a whole."""
    unknowns: Mapping[str, tuple[int, int]]
    """The bounds of the symbols in calls that are not the profile's."""
    node_count: int
    """Of the whole model, with its functions inlined."""

    @property
    def nodes(self) -> list[NodeResult]:
        return [result for result in self.results if result.verdict is not Verdict.DECLINED]

    @property
    def declined(self) -> list[NodeResult]:
        return [result for result in self.results if result.verdict is Verdict.DECLINED]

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
