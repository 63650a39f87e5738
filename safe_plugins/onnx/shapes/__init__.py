"""The output shapes of ONNX's standard operators, as expressions of their inputs' shapes."""

from __future__ import annotations

from collections.abc import Sequence

from safe_plugins.onnx.errors import UnknownShapeError
from safe_plugins.onnx.graph import Node
from safe_plugins.onnx.shapes import (
    elementwise,
    generation,
    layout,
    library,
    parameters,
    selection,
    windows,
)
from safe_plugins.onnx.shapes.step import Step
from safe_plugins.onnx.values import Value

_RULES = (
    elementwise.RULES
    | generation.RULES
    | layout.RULES
    | parameters.RULES
    | selection.RULES
    | windows.RULES
)


def infer(step: Step) -> Sequence[Value]:
    """Raises InvalidNodeError or UnknownShapeError, and adds to `step.requirements`."""
    node = step.node
    if node.operator in _RULES:
        return _RULES[node.operator](step)
    if node.is_standard:
        return library.infer(step)
    raise UnknownShapeError(step.blame("is an unknown operator"))


def states_requirements(node: Node) -> bool:
    """Whether `infer` states what the node needs of its inputs' sizes."""
    return node.operator in _RULES or node.operator in library.TAKE_ANY_SIZES
