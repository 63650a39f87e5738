"""Warnings on what a verdict leaves out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from checkers import Code, Finding, Place, Registry
from safe_plugins.onnx.graph import Model, Node


def assumed_valid(model: Model, nodes: Iterable[Node], because: str) -> Iterator[Finding]:
    """One finding for all of `nodes`, since a detector may have hundreds."""
    names = defaultdict(list)
    for node in nodes:
        names[node.operator].append(node.name)
    if names:
        yield Finding(
            Code.ASSUMED_VALID,
            f"These nodes before a plugin are taken to accept their inputs, because {because}.",
            "each node before a plugin accepts its input shapes",
            {
                operator: repr(first) + f" and {len(others)} more" * bool(others)
                for operator, (first, *others) in sorted(names.items())
            },
            "Run the model at the shapes that it will meet.",
            Place(file=str(model.path)),
        )


def specs_not_applied(model: Model, registry: Registry) -> Iterator[Finding]:
    """A standard node means what ONNX says, whatever plugin has its name."""
    names = {spec.name for spec in registry}
    for node in model.graph.walk():
        if node.op_type in names and node.is_standard:
            yield Finding(
                Code.SPEC_NOT_APPLIED,
                f"This is ONNX's own {node.op_type}, so the spec of that name is not applied.",
                "a plugin's node is not a standard operator",
                fix="If it calls the plugin, give it a domain such as trt.plugins.",
                place=Place(node.name, str(model.path)),
            )
