"""A finding's text, in which whatever came from a model stays text."""

from __future__ import annotations

from checkers import Finding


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
