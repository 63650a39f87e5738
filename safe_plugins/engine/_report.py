"""The outcome of a command, whichever format it is written in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from checkers import Finding, Verdict
from safe_plugins.engine._json import document, finding_json, left_json, model_json
from safe_plugins.onnx.analysis.results import ModelResult


@dataclass(frozen=True)
class Report:
    command: str
    findings: Sequence[Finding]
    files: Sequence[Path]
    model: ModelResult | None = field(default=None, repr=False)
    """None unless the command checked a model."""
    facts: Mapping[str, object] = field(default_factory=dict)
    """More members for the JSON object."""
    written: Sequence[Path] = ()
    """What `rewrite` or `build` made. Empty if the check stopped it."""
    rewritten: Sequence[str] = ()
    left: Sequence[tuple[str, str]] = ()
    """Each node that stays as it was, with the reason."""

    @classmethod
    def of_model(cls, command: str, model: ModelResult) -> Report:
        return cls(command, model.findings, [model.path], model)

    @property
    def writes_files(self) -> bool:
        return self.command in ("rewrite", "build")

    @property
    def verdict(self) -> Verdict:
        return self.model.verdict if self.model else Verdict.of(self.findings)

    @property
    def exit_status(self) -> int:
        if self.written:
            return 0  # whatever is unproved was accepted
        return {Verdict.VIOLATED: 1, Verdict.UNPROVED: 3}.get(self.verdict, 0)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        files: dict[str, object] = {"files": list(map(str, self.files))}
        subject = {**(model_json(self.model) if self.model else files), **self.facts}
        if self.writes_files:
            written = list(map(str, self.written))
            subject |= {
                "written": written,
                "rewritten": self.rewritten,
                "left": left_json(self.left),
            }
        findings = list(map(finding_json, self.findings))
        return document(
            self.command, {"exit_status": self.exit_status, **subject, "findings": findings}
        )
