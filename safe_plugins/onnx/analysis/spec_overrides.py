"""Tells where a user's spec takes the place of a built-in contract."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from checkers import Code, Finding, Place, Registry, Spec, builtin_specs
from safe_plugins.onnx.analysis.results import ModelResult, NodeResult


def note_replaced(result: ModelResult, registry: Registry) -> ModelResult:
    """Warns of each such spec, and marks the nodes that were checked against one."""
    replaced = {
        (theirs.name, theirs.version, namespace): theirs
        for theirs in registry.added
        for namespace in theirs.namespaces
        if (ours := builtin_specs().find(theirs.name, theirs.version, namespace))
        and _file(theirs) != _file(ours)
    }

    def mark(node: NodeResult) -> NodeResult:
        match = node.match
        # A node with no namespace is ours only for want of another plugin of its name.
        is_open = match.is_explicit and not match.namespace
        return replace(node, is_replaced=is_open and (match.plugin, match.version, "") in replaced)

    warnings = [_warning(spec, result.path) for spec in dict.fromkeys(replaced.values())]
    return replace(
        result,
        results=list(map(mark, result.results)),
        other_findings=[*result.other_findings, *warnings],
    )


def _file(spec: Spec) -> Path:
    return Path(spec.place.file or "").resolve()


def _warning(spec: Spec, model: Path) -> Finding:
    return Finding(
        Code.SPEC_REPLACED,
        f"Your spec of {spec} replaces the built-in contract, for nodes that name this plugin "
        "with no namespace. Standard nodes, and those in our namespace, keep the built-in one.",
        fix="To have our plugin serve those nodes too, leave this spec out of --spec.",
        place=Place(file=str(model)),
        spec=spec.place,
    )
