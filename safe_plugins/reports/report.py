"""The outcome of a command, whichever format it is written in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from checkers import Finding, Verdict
from safe_plugins.onnx.analysis.results import ModelResult

TOOL = "safe-plugins"


@dataclass(frozen=True)
class Product:
    """What `rewrite` or `build` made. It is empty if the check stopped the command."""

    written: Sequence[Path] = ()
    rewritten: Sequence[str] = ()
    left: Sequence[tuple[str, str]] = ()
    """Each node that stays as it was, with the reason."""


@dataclass(frozen=True)
class Report:
    command: str
    findings: Sequence[Finding]
    files: Sequence[Path]
    model: ModelResult | None = None
    """None unless the command checked a model."""
    facts: Mapping[str, object] = field(default_factory=dict)
    """More members for the JSON object."""
    product: Product | None = None

    @classmethod
    def of_model(cls, command: str, model: ModelResult) -> Report:
        return cls(command, model.findings, [model.path], model)

    @property
    def verdict(self) -> Verdict:
        return self.model.verdict if self.model else Verdict.of(self.findings)

    @property
    def exit_status(self) -> int:
        if self.product and self.product.written:
            return 0  # whatever is unproved was accepted
        return {Verdict.VIOLATED: 1, Verdict.UNPROVED: 3}.get(self.verdict, 0)


def tool_version() -> str:
    from importlib import metadata

    try:
        return metadata.version(TOOL)
    except metadata.PackageNotFoundError:
        return "uninstalled"


def printable(text: str) -> str:
    """`text` on one line, with escapes for whatever could drive a terminal or break XML."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )


def details(finding: Finding) -> dict[str, str]:
    """What a finding has to say after its message, by label."""
    values = dict(finding.actual)
    shapes, profile = values.pop("--shapes", ""), values.pop("--profile", "")
    at = (shapes and f"--shapes={shapes}", profile and f"profile {profile}")
    lines = {
        "rule": finding.rule,
        "actual": ", ".join(f"{name} = {value}" for name, value in values.items()),
        "at": " in ".join(filter(None, at)),
        "fix": finding.fix,
        "spec": str(finding.spec or ""),
    }
    return {label: printable(text) for label, text in lines.items() if text}


def plain(finding: Finding) -> str:
    lines = (f"{label}: {text}" for label, text in details(finding).items())
    return "\n".join((printable(finding.message), *lines))
