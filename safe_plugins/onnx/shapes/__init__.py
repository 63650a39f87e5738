"""What each operator needs of its inputs, and its outputs as expressions of their shapes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from safe_plugins.onnx.ir.errors import NoRuleError
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.operators import (
    attention,
    elementwise,
    experts,
    generation,
    indexing,
    layout,
    matmul,
    norms,
    positions,
    quantisation,
    random,
    recurrent,
    regions,
    resize,
    selection,
    signals,
    tensorrt_layers,
    windows,
)
from safe_plugins.onnx.shapes.schemas import check_schema, opset_of
from safe_plugins.onnx.shapes.values import Value

_RULES = (
    attention.RULES
    | elementwise.RULES
    | experts.RULES
    | generation.RULES
    | indexing.RULES
    | layout.RULES
    | norms.RULES
    | positions.RULES
    | matmul.RULES
    | quantisation.RULES
    | random.RULES
    | recurrent.RULES
    | regions.RULES
    | resize.RULES
    | selection.RULES
    | signals.RULES
    | tensorrt_layers.RULES
    | windows.RULES
)

OPERATORS = frozenset(_RULES)
"""The names that `infer` has a rule for. One with a domain holds in that domain only."""


def infer(ctx: InferenceContext, *, checks_schema: bool = True) -> Sequence[Value]:
    """Adds to `ctx.requirements`. Raises InvalidNodeError, RefusedError or UnknownShapeError."""
    node = ctx.node
    # TensorRT's parser ignores the domain.
    rule = _RULES.get(node.operator) or _RULES.get(node.op_type)
    if rule is None:
        raise NoRuleError(ctx.describe("has no shape rule"))
    if checks_schema:
        check_schema(ctx)
    if node.domain:
        ctx = replace(ctx, node=replace(node, opset=opset_of(node)))
    return rule(ctx)
